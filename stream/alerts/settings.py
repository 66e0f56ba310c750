"""The `[[alerts]]` tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from stream import limits
from stream.errors import InputError, suggest
from stream.settings import Seconds

MEASURES = ("mean", "rms", "spread", "peak")
LONGEST = 365 * 86400.0


@dataclass(frozen=True)
class Premise:
    """Either a class, which is as true as it is probable, or a level of one channel."""

    label: str | None = None
    channel: str | None = None
    measure: str = "mean"
    above: float | None = None
    below: float | None = None
    margin: float = 0.0  # the truth goes from 0 to 1 between this far short of a bound and this far past it
    weight: float = 1.0

    def __post_init__(self) -> None:
        if (self.label is None) == (self.channel is None):
            raise InputError("Each entry of alerts.when needs a label or a channel, and not both.")
        if self.label is not None and (self.above, self.below, self.margin) != (None, None, 0):
            raise InputError(
                f"The alert premise on the label {self.label!r} takes no above, below or margin. "
                "Set the rule's threshold instead."
            )
        if self.channel is not None and self.above is None and self.below is None:
            raise InputError(f"The alert premise on the channel {self.channel!r} needs above, below or both.")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise InputError(
                f"{self.channel!r} can never be above {self.above:g} and below {self.below:g}. "
                "To catch both extremes, write two alerts."
            )
        if self.measure not in MEASURES:
            raise InputError(f"Unknown alert measure {self.measure!r}. {suggest(self.measure, MEASURES)}")
        if self.margin < 0 or self.weight <= 0:
            raise InputError("In alerts.when, weight must be above 0, and margin must not be below 0.")


@dataclass(frozen=True)
class AlertRule:
    name: str
    when: tuple[Premise, ...]
    over: Seconds = 10.0
    threshold: float = 0.8
    certainty: float = 1.0
    hold_off: Seconds = 30.0
    sensors: tuple[str, ...] = ("*",)  # shell-style patterns
    webhook: str | None = field(default=None, repr=False)  # such an address is often a secret

    def __post_init__(self) -> None:
        if not self.name.strip() or len(self.name) > limits.NAME_LENGTH:
            raise InputError(f"alerts.name must have 1 to {limits.NAME_LENGTH} characters.")
        where = f"In the alert {self.name!r},"
        for key in ("when", "sensors"):
            if not getattr(self, key):
                raise InputError(f"{where} {key} is empty, so it could never fire. Add an entry.")
        for key in ("threshold", "certainty"):
            if not 0 < getattr(self, key) <= 1:
                raise InputError(f"{where} {key} must be above 0 and at most 1.")
        for key in ("over", "hold_off"):
            if not 0 <= getattr(self, key) <= LONGEST:
                raise InputError(f'{where} {key} must be from "0s" to "365d".')
        if self.webhook is not None and not _is_web_address(self.webhook):
            raise InputError(
                f"{where} webhook must be an http:// or https:// address, in ASCII with no spaces."
            )


def check_alerts(rules: Sequence[AlertRule], channels: Sequence[str]) -> None:
    """Check the rules against each other and against the signal's channels."""
    names: set[str] = set()
    for rule in rules:
        if rule.name in names:
            raise InputError(f"Two alerts are named {rule.name!r}. Rename one.")
        names.add(rule.name)
        for premise in rule.when:
            if premise.channel is not None and premise.channel not in channels:
                raise InputError(
                    f"The alert {rule.name!r} names the unknown channel {premise.channel!r}. "
                    f"{suggest(premise.channel, channels)}"
                )


def _is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        well_formed = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return well_formed and text.isascii() and text.isprintable() and " " not in text
