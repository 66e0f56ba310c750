"""`WindowClassifier`: the model that the daemons run, behind scikit-learn's verbs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream.arrays import Float32
from stream.errors import InputError, suggest
from stream.learning.checks import check_labels, check_windows
from stream.learning.model import Model
from stream.learning.store import UNPLACED, Key
from stream.models.file import read_model, write_model
from stream.models.settings import ModelSettings, check_width, inputs_for, parse_options
from stream.predictor import Predictor, Verdicts
from stream.signal.settings import SignalSettings
from stream.threads import one_thread

_PARAMETERS = ("kind", "inputs", "seed", "options", "signal")


class WindowClassifier:
    """Classifies arrays of shape (windows, channels, samples), and keeps learning.

    >>> time = np.arange(64)
    >>> X = np.array([[np.sin(time * speed + phase)] for speed in (0.2, 0.9) for phase in range(8)])
    >>> model = WindowClassifier().fit(X, ["slow"] * 8 + ["fast"] * 8)
    >>> model.predict([[np.cos(time * 0.9)]]).tolist()
    ['fast']
    """

    def __init__(
        self,
        kind: str = "default",
        inputs: Sequence[str] = ("bank",),
        seed: int = 0,
        options: Mapping[str, Any] | None = None,
        signal: SignalSettings | None = None,
    ) -> None:
        self.kind = kind
        self.inputs = inputs
        self.seed = seed
        self.options = options
        self.signal = signal
        self.model_: Model | None = None

    @one_thread
    def fit(self, X: ArrayLike, y: ArrayLike, sensor: str | Sequence[str] | None = None) -> Self:
        """Forget everything, then learn these windows. `sensor` is one name, or one for each window."""
        model = self._blank()
        windows = check_windows(X, model.shape, empty=False)
        check_width(model.inputs, *windows.shape[1:])
        model.fit(windows, check_labels(y, len(windows), []), _keys(sensor, len(windows), 0))
        self.model_ = model
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sensor: str | Sequence[str] | None = None) -> Self:
        """Learn these windows too. New classes are welcome, and `fit` need not come first."""
        model = self.model_ or self._blank()
        windows = check_windows(X, model.shape)
        self._teach(model, windows, y, _keys(sensor, len(windows), model.store.added))
        return self

    def teach(self, windows: ArrayLike, labels: Sequence[str], keys: Sequence[Key]) -> None:
        """`partial_fit` for windows with a place in a stream, (sensor, segment, index), for `forget`."""
        model = self.model_ or self._blank()
        self._teach(model, check_windows(windows, model.shape), labels, keys)

    @one_thread
    def forget(self, keys: Iterable[Key]) -> None:
        """Leave the model as if these windows had never been taught."""
        if self.model_:
            self.model_.forget(keys)

    @one_thread
    def rename(self, old: Any, new: Any) -> None:
        """Give a class another name. If `new` is a class already, the two are merged."""
        model = self._fitted()
        if old not in model.labels:
            raise InputError(f"The model has no class {old!r}. {suggest(str(old), map(str, model.labels))}")
        model.rename(old, *check_labels([new], 1, model.labels))

    def adapt_faster(self, sensor: str) -> None:
        """This sensor has drifted: from now on, its new labels outweigh its earlier ones."""
        if self.model_:
            self.model_.adapt_faster(sensor)

    def predict(self, X: ArrayLike, sensor: str | None = None) -> NDArray[Any]:
        choices = self._judge(X, sensor).choices
        return np.array(self._fitted().labels)[choices]

    def predict_proba(self, X: ArrayLike, sensor: str | None = None) -> Float32:
        """One column for each of `classes_`."""
        return self._judge(X, sensor).probabilities[:, np.argsort(self._fitted().labels)]

    def novelty(self, X: ArrayLike, sensor: str | None = None) -> Float32:
        """Higher for windows unlike anything learnt. Above 1 means unknown."""
        return self._judge(X, sensor).novelty

    def score(self, X: ArrayLike, y: ArrayLike, sensor: str | None = None) -> float:
        """The share of windows predicted rightly."""
        predicted = self.predict(X, sensor)
        return float(np.mean(predicted == check_labels(y, len(predicted), self._fitted().labels)))

    @property
    def classes_(self) -> NDArray[Any]:
        """Sorted, as in scikit-learn. A `Predictor` lists them in the order that they were taught."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError("classes_ exists once the model has learnt something")
        return np.sort(self._fitted().labels)

    def predictor(self) -> Predictor | None:
        """The frozen model that later learning never changes, or None until something is learnt."""
        return self.model_.predictor() if self.model_ else None

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(Path(path), self.model_ or self._blank())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        model = read_model(Path(path), Model)
        classifier = cls(**{name: getattr(model, name) for name in _PARAMETERS})
        classifier.model_ = model
        return classifier

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PARAMETERS}

    def set_params(self, **parameters: Any) -> Self:
        """They take effect at the next `fit`."""
        for name, value in parameters.items():
            if name not in _PARAMETERS:
                raise InputError(f"Unknown parameter {name!r}. {suggest(name, _PARAMETERS)}")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        return f"WindowClassifier(kind={self.kind!r}, inputs={self.inputs!r}, seed={self.seed!r})"

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self.model_ and self.model_.labels)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags  # only scikit-learn calls this

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(three_d_array=True),
        )

    def _blank(self) -> Model:
        inputs = (self.inputs,) if isinstance(self.inputs, str) else tuple(self.inputs)
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise InputError(f"seed must be a whole number from 0 up, not {self.seed!r}.")
        options = dict(self.options or {})
        parse_options(self.kind, options)  # refuse a bad kind, option or input before any work
        inputs_for(self.kind, inputs)
        if self.signal:
            check_width(inputs, len(self.signal.channels), self.signal.window)
        return Model(self.kind, inputs, int(self.seed), options, self.signal)

    @one_thread
    def _teach(self, model: Model, windows: Float32, y: ArrayLike, keys: Sequence[Key]) -> None:
        labels = check_labels(y, len(windows), model.labels)
        if len(keys) != len(windows):
            raise InputError(f"There are {len(windows)} windows but {len(keys)} keys. Give one for each.")
        if labels:
            check_width(model.inputs, *windows.shape[1:])
            model.teach(windows, labels, keys)
            self.model_ = model

    def _fitted(self) -> Model:
        if not self.model_ or not self.model_.labels:
            raise InputError("The model has learnt nothing yet. Call fit or partial_fit first.")
        return self.model_

    @one_thread
    def _judge(self, X: ArrayLike, sensor: str | None) -> Verdicts:
        model = self._fitted()
        predictor = model.predictor()
        assert predictor
        return predictor.judge_windows(check_windows(X, model.shape), "" if sensor is None else str(sensor))


def _keys(sensor: str | Sequence[str] | None, count: int, first: int) -> list[Key]:
    names = np.asarray("" if sensor is None else sensor, dtype=str)
    if names.ndim and names.shape != (count,):
        raise InputError(
            f"There are {count} windows but {names.size} sensors. Give one name, or one for each."
        )
    return [(name, UNPLACED, first + row) for row, name in enumerate(np.broadcast_to(names, count).tolist())]


def open_model(signal: SignalSettings, settings: ModelSettings) -> WindowClassifier:
    """The config's starting model, checked against its signal, or an empty one."""
    if settings.path is None:
        classifier = WindowClassifier(settings.kind, settings.inputs, settings.seed, settings.options, signal)
        classifier.model_ = classifier._blank()
        return classifier
    classifier = WindowClassifier.load(settings.path)
    model = classifier.model_
    assert model
    facts: list[tuple[str, object, object]] = []
    if model.signal:
        facts += [("channels", list(model.signal.channels), list(signal.channels))]
        for name in ("rate", "filters", "events", "before"):
            facts += [(name, getattr(model.signal, name), getattr(signal, name))]
    if model.shape:
        facts += [("channel count", model.shape[0], len(signal.channels))]
        facts += [("window", model.shape[1], signal.window)]
    if settings.kind != "default":
        facts += [("kind", "rvfl" if model.kind == "default" else model.kind, settings.kind)]
    for name, trained, configured in facts:
        if trained != configured:
            raise InputError(
                f"The model {settings.path} was trained with {name} {trained}, but the config has "
                f"{configured}. Train it again with this config, or change the config."
            )
    classifier.signal = signal
    model.attach(signal)
    return classifier
