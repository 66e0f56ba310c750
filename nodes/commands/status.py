import json
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nodes.clients import ask
from nodes.config import Config, load_config
from nodes.text import printable

_SENSORS_SHOWN = 20
_NEWS_SHOWN = 5


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("--json", action="store_true")


def run(args: Namespace) -> int:
    status = fetch_status(load_config(args.config))
    print(json.dumps(status, indent=2) if args.json else printable("\n".join(_lines(status))))
    return 0 if status["ok"] else 1


def fetch_status(config: Config) -> dict[str, Any]:
    try:
        return dict(ask(config, "status", timeout=2.5)["status"])
    except ConnectionError as error:
        from nodes.health import Health
        from nodes.storage.folder import StateFolder

        folder = StateFolder(config.state_dir)
        totals = dict.fromkeys(
            ("windows_predicted", "windows_learnt", "messages_rejected", "model_version"), 0
        )
        stored = Health(config, folder).status() if folder.manifest.exists() else totals
        return {**stored, "ok": False, "nodes": [], "fault": str(error)}


def _lines(status: dict[str, Any]) -> Iterator[str]:
    yield status.get("fault") or (
        "The pipeline is well." if status["ok"] else "The pipeline needs attention."
    )
    for node in status["nodes"]:
        state = "up" if node["up"] else "DOWN"
        yield f"  {node['name']:<11}{state:<6}pid {node['pid'] or '-':<9}{node['fault'] or ''}".rstrip()
    yield ""
    for total in ("windows_predicted", "windows_learnt", "messages_rejected", "model_version"):
        yield f"{total.replace('_', ' ').capitalize():<19}{status[total]:>13,}"
    if sensors := status.get("sensors"):
        yield f"\nSensors: {status['sensor_count']:,}"
        for sensor in sorted(sensors, key=lambda s: (not s["problem"], not s["stale"]))[:_SENSORS_SHOWN]:
            counts = ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in sensor["counts"].items() if n)
            state = f"stale for {_age(sensor['heard'])}" if sensor["stale"] else "live"
            yield f"  {sensor['sensor']}: " + "; ".join(filter(None, (state, counts, sensor["problem"])))
        if status["sensor_count"] > _SENSORS_SHOWN:
            yield "  (more with --json)"
    if alerts := status.get("alerts"):
        yield "\nAlerts"
        yield from (f"  {alert['sensor']}: {alert['rule']}" for alert in alerts[:_SENSORS_SHOWN])
    for title, key in (("refusals", "reason"), ("notices", "text")):
        if news := status.get(title):
            yield f"\nLatest {title}"
            yield from (f"  {_age(n['latest'])} ago, {n['count']:,}x: {n[key]}" for n in news[:_NEWS_SHOWN])


def _age(moment: float) -> str:
    seconds = max(0.0, time.time() - moment)
    size, unit = next(
        (pair for pair in ((86400, "d"), (3600, "h"), (60, "min")) if seconds >= 2 * pair[0]), (1, "s")
    )
    return f"{seconds / size:.0f} {unit}"
