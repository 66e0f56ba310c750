"""The status of a whole pipeline, gathered from its front and its shards."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from nodes.clients import ask
from nodes.config import Config
from nodes.endpoints import reachable
from stream.client.sockets import beside, load_key, request

_SUMMED = (
    "windows_predicted",
    "windows_scored",
    "windows_correct",
    "messages_rejected",
    "batches_waiting",
    "stored_bytes",
    "sensor_count",
)
_LISTED = ("alerts", "sensors")
_NEWS = ("refusals", "notices", "drifts")


def fetch_status(config: Config, timeout: float = 2.5) -> dict[str, Any]:
    """Raises ConnectionError if nothing answers at the `ingest` endpoint."""
    shards = (reply := ask(config, "status", timeout))["shards"]
    status: dict[str, Any] = reply["status"]
    if not shards:
        return status
    front, key = reachable(config.endpoints.ingest), load_key(config.security.key)

    def fetch(shard: dict[str, str] | None) -> Any:
        try:
            return shard and request(beside(front, shard["ingest"]), key, {"op": "status"}, timeout)["status"]
        except ConnectionError:
            return None

    with ThreadPoolExecutor(16) as pool:
        parts = list(pool.map(fetch, shards))
    status |= ask(config, "status", timeout)["status"]  # again, so that lessons on their way to it are seen
    for number, part in enumerate(parts):
        _add(status, number, part)
    for news in _NEWS:
        status[news].sort(key=lambda item: item["latest"], reverse=True)
    return status


def _add(status: dict[str, Any], shard: int, part: dict[str, Any] | None) -> None:
    absent = {"role": "shard", "name": "", "pid": None, "up": False, "fault": "It does not answer."}
    for node in part["nodes"] if part else [absent]:
        status["nodes"].append(node | {"name": f"shard-{shard}/{node['name']}".rstrip("/")})
    status["ok"] = status["ok"] and bool(part and part["ok"])
    if part:
        for name in _SUMMED + _LISTED + _NEWS:
            status[name] += part[name]
        status["learner_behind"] |= part["learner_behind"] or part["model_version"] != status["model_version"]
