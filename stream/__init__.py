"""Classify live sensor signals, and keep learning from late labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream.classifier import WindowClassifier
    from stream.client.publisher import Publisher
    from stream.client.subscriber import Subscriber
    from stream.errors import InputError, RefusedError
    from stream.wire.predictions import Prediction

__all__ = ["InputError", "Prediction", "Publisher", "RefusedError", "Subscriber", "WindowClassifier"]

# Publishers run on small boards, so each name loads only its own module.
_HOMES = {
    "InputError": "stream.errors",
    "Prediction": "stream.wire.predictions",
    "Publisher": "stream.client.publisher",
    "RefusedError": "stream.errors",
    "Subscriber": "stream.client.subscriber",
    "WindowClassifier": "stream.classifier",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stream' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
