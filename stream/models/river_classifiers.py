"""The four networks as river classifiers. Their parameters are those of `[model.options]`, and two more.

`grace_period` is the number of rows that are learnt together; 1 learns each at once, at a higher
cost. `seed` fixes every random choice. Features are standardised here, so no scaler is needed.
"""

from typing import Any, Literal

import numpy as np

from stream.models.cloud import CloudHead
from stream.models.cloud_network import CloudRules
from stream.models.decision import build_decision
from stream.models.fa_rvfl import FARVFLHead
from stream.models.options import CloudSettings, FARVFLSettings, PPNNSettings
from stream.models.ppnn import PPNNHead
from stream.models.river_base import RowClassifier
from stream.models.rows import check_row
from stream.models.rvfl import RVFLHead
from stream.models.rvfl_settings import RVFLSettings


class RVFL(RowClassifier):
    """Random vector functional link network, with an exact online ridge read-out.

    >>> from river import datasets, evaluate, metrics
    >>> evaluate.progressive_val_score(datasets.Phishing(), RVFL(), metrics.Accuracy()).get() > 0.88
    True
    """

    def __init__(
        self,
        nodes: int = 128,
        activation: Literal["cosine", "sigmoid"] = "cosine",
        penalty: float = 0.01,
        grace_period: int = 16,
        seed: int = 0,
    ) -> None:
        self.nodes, self.activation, self.penalty = nodes, activation, penalty
        settings = RVFLSettings(nodes=nodes, activation=activation, penalty=penalty)
        super().__init__(RVFLHead(settings, seed), grace_period, seed)


class FARVFL(RowClassifier):
    """An RVFL with a sparse auto-encoder and fuzzy rule units beside its random nodes."""

    def __init__(
        self,
        nodes: int = 128,
        units: int = 8,
        mapped: int = 8,
        activation: Literal["cosine", "sigmoid"] = "cosine",
        sparsity: float = 0.5,
        tolerance: float = 0.001,
        penalty: float = 0.01,
        grace_period: int = 16,
        seed: int = 0,
    ) -> None:
        self.nodes, self.units, self.mapped, self.activation = nodes, units, mapped, activation
        self.sparsity, self.tolerance, self.penalty = sparsity, tolerance, penalty
        settings = FARVFLSettings(nodes, units, mapped, activation, sparsity, tolerance, penalty)
        super().__init__(FARVFLHead(settings, seed), grace_period, seed)


class PPNN(RowClassifier):
    """Probabilistic process neural network: a kernel on each cluster centre, and Bayes' rule.

    `priors` says how common each class will be, in place of how common it has been. `losses[true][chosen]`
    is the cost of a mistake, and `predict_one` chooses the class of least expected loss.
    """

    def __init__(
        self,
        centres: int = 256,
        axes: int = 32,
        epochs: int = 3,
        output_rate: float = 0.8,
        sigma_rate: float = 0.5,
        priors: dict[Any, float] | None = None,
        losses: dict[Any, dict[Any, float]] | None = None,
        grace_period: int = 16,
        seed: int = 0,
    ) -> None:
        self.centres, self.axes, self.epochs = centres, axes, epochs
        self.output_rate, self.sigma_rate, self.priors, self.losses = output_rate, sigma_rate, priors, losses
        settings = PPNNSettings(centres, 1, axes, epochs, output_rate, sigma_rate, priors or {}, losses or {})
        super().__init__(PPNNHead(settings, seed), grace_period, seed)

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        probabilities = super().predict_proba_one(x)
        if not self.priors:
            return probabilities
        # Training has absorbed the priors of its rows, so only the ratio is applied.
        odds = {
            label: probability * self.priors.get(label, 1) / count
            for (label, probability), count in zip(probabilities.items(), self._counts, strict=True)
        }
        total = sum(odds.values())
        return {label: odd / total for label, odd in odds.items()}

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        labels = list(self._numbers)
        if not labels or not (decide := build_decision({"losses": self.losses or {}}, labels)):
            return super().predict_one(x)
        return labels[decide(np.array([list(self.predict_proba_one(x).values())]))[1][0]]


class CloudNetwork(RowClassifier):
    """Cloud neural network: rules over concepts (Ex, En, He) that the cloud transform finds in the rows."""

    def __init__(
        self,
        rules: int = 256,
        axes: int = 16,
        concepts: int = 16,
        epochs: int = 3,
        output_rate: float = 0.8,
        concept_rate: float = 0.5,
        grace_period: int = 16,
        seed: int = 0,
    ) -> None:
        self.rules, self.axes, self.concepts, self.epochs = rules, axes, concepts, epochs
        self.output_rate, self.concept_rate = output_rate, concept_rate
        settings = CloudSettings(rules, 1, axes, concepts, epochs, output_rate, concept_rate)
        super().__init__(CloudHead(settings, seed), grace_period, seed)

    def uncertainty_one(self, x: dict[Any, Any], draws: int = 32) -> dict[Any, float]:
        """How much each class's score varies over seeded draws of the clouds: its standard deviation."""
        if not self._space or not isinstance(self._network, CloudRules):
            return {}
        spread = self._network.uncertainty(self._space.features([check_row(x)]), draws, self.seed)
        return dict(zip(self._numbers, spread[0].tolist(), strict=True))
