import json
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nodes.config import Config, load_config
from nodes.overview import fetch_status
from nodes.text import age, printable

_SENSORS_SHOWN = 20
_NEWS_SHOWN = 5


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("--json", action="store_true")


def run(args: Namespace) -> int:
    status = _live_or_stored(load_config(args.config))
    print(json.dumps(status, indent=2) if args.json else printable("\n".join(_lines(status))))
    return 0 if status["ok"] else 1


def _live_or_stored(config: Config) -> dict[str, Any]:
    try:
        return fetch_status(config)
    except ConnectionError as error:
        from nodes.health import Health
        from nodes.storage.folder import StateFolder

        folder = StateFolder(config.state_dir)
        totals = dict.fromkeys(
            ("windows_predicted", "windows_learnt", "messages_rejected", "model_version"), 0
        )
        stored = Health(config, None).status() if folder.manifest.exists() else totals
        return {**stored, "ok": False, "nodes": [], "fault": str(error)}


def _lines(status: dict[str, Any]) -> Iterator[str]:
    yield status.get("fault") or (
        "The pipeline is well." if status["ok"] else "The pipeline needs attention."
    )
    width = 2 + max((len(node["name"]) for node in status["nodes"]), default=0)
    for node in status["nodes"]:
        state = "up" if node["up"] else "DOWN"
        yield f"  {node['name']:<{width}}{state:<6}pid {node['pid'] or '-':<9}{node['fault'] or ''}".rstrip()
    yield ""
    for total in ("windows_predicted", "windows_learnt", "messages_rejected", "model_version"):
        yield f"{total.replace('_', ' ').capitalize():<19}{status[total]:>13,}"
    if status.get("model_frozen"):
        yield "The model is frozen."
    if scored := status.get("windows_scored"):
        yield f"{'Live accuracy':<19}{status['windows_correct'] / scored:>13.1%} of {scored:,} windows"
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
    if drifts := status.get("drifts"):
        yield "\nLatest drift"
        yield from (
            f"  {_age(d['latest'])} ago: {d['sensor']}, in its {d['cause']}" for d in drifts[:_NEWS_SHOWN]
        )
    for title, key in (("refusals", "reason"), ("notices", "text")):
        if news := status.get(title):
            yield f"\nLatest {title}"
            yield from (f"  {_age(n['latest'])} ago, {n['count']:,}x: {n[key]}" for n in news[:_NEWS_SHOWN])


def _age(moment: float) -> str:
    return age(time.time() - moment)
