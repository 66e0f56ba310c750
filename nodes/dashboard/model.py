"""Readings of the model, from the portraits that the learner leaves. The model itself is never loaded."""

from typing import Any

import msgspec

from nodes.dashboard.forms import Form, Limit
from nodes.reader import Reader
from nodes.storage.versions import list_versions


class Versions(Form, frozen=True):
    versions: Limit = 30


def live_portrait(reader: Reader) -> dict[str, Any] | None:
    body = reader.home.learning.value("SELECT body FROM portraits ORDER BY version DESC LIMIT 1")
    return msgspec.json.decode(body, type=dict) if body else None


def read_model(reader: Reader, asked: Versions) -> dict[str, Any]:
    learning, portrait = reader.home.learning, live_portrait(reader)
    rows = learning.execute("SELECT version, made, body FROM portraits ORDER BY version").fetchall()
    past = [(version, made, msgspec.json.decode(body)) for version, made, body in rows]
    # A new class moves the axes, so concepts compare only since the last change of classes.
    earlier = None
    for version, _, other in reversed(past[:-1]):
        if not portrait or not other["axes"] or other["classes"] != portrait["classes"]:
            break
        earlier = {"version": version, "axes": other["axes"]}
    return {
        "version": learning.published_version(),
        "frozen": learning.progress().frozen,
        "versions": list_versions(learning, asked.versions),
        "summary": portrait,
        "sigmas": [
            {"version": version, "made": made, "typical": {row["label"]: row["typical"] for row in sigmas}}
            for version, made, other in past
            if (sigmas := other["sigmas"])
        ],
        "earlier_concepts": earlier,
    }
