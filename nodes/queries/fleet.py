"""What every sensor is doing just now, and what it did lately."""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, islice
from typing import Any, NamedTuple

from nodes.health import stale_after
from nodes.queries import Stores, query
from stream.wire.predictions import NOVELTY, PROBABILITIES, STATE, class_names

SENSORS_READ = 5000  # of each shard, the most recently heard; a search reaches the others
TIMELINE_WINDOWS = 120
_UNKNOWN_VOTERS = 5  # windows; a few in every hundred known ones are flagged, so one alone means little

# A sensor enters `sensors` at its first checkpoint. Until then only the newest blocks name it.
_LATEST = f"""
    WITH names AS (
        SELECT * FROM (SELECT sensor FROM sensors WHERE instr(lower(sensor), lower(?1))
                       ORDER BY heard DESC LIMIT {SENSORS_READ})
        UNION SELECT * FROM (SELECT sensor FROM blocks ORDER BY last DESC LIMIT 500)
              WHERE instr(lower(sensor), lower(?1)))
    SELECT names.sensor, max(ifnull(heard, 0), ifnull(stored, 0)), problem, classes,
           substr(verdicts, -length(verdicts) / (length(starts) / 8))
    FROM names LEFT JOIN sensors USING (sensor) LEFT JOIN blocks ON last = (
        SELECT last FROM blocks WHERE sensor = names.sensor ORDER BY era DESC, last_start DESC LIMIT 1)"""


class Verdict(NamedTuple):
    state: str | None
    unknown: bool


@query
def sensors_now(stores: Stores, search: str) -> list[dict[str, Any]]:
    """Those whose names hold `search`."""
    alerts: dict[str, list[str]] = {}
    for sensor, rule in stores.history.execute("SELECT sensor, rule FROM raised"):
        alerts.setdefault(sensor, []).append(rule)
    now, patience, sensors = time.time(), stale_after(stores.config), []
    for sensor, heard, problem, packed, newest in stores.history.execute(_LATEST, (search,)).fetchall():
        state, confidence, unknown = None, None, False
        if classes := packed and class_names(packed):
            row = memoryview(newest).cast("f")
            state, confidence = classes[int(row[STATE])], round(row[PROBABILITIES + int(row[STATE])], 4)
            unknown = row[NOVELTY] > 1 and stays_unknown(stores, sensor)
        sensors.append(
            {
                "sensor": sensor,
                "state": state,
                "confidence": confidence,
                "unknown": unknown,
                "silence": round(now - heard, 1),
                "stale": now - heard > patience,
                "problem": problem,
                "alerts": alerts.get(sensor, []),
            }
        )
    return sensors


@query
def details_of(stores: Stores, sensors: list[str]) -> dict[str, dict[str, Any]]:
    """What costs too much to read of every sensor. A timeline is runs of windows, oldest first."""
    return {
        sensor: {
            "labelling": endless_label(stores, sensor),
            "timeline": [
                {"state": verdict.state, "unknown": verdict.unknown, "windows": len(list(run))}
                for verdict, run in groupby(reversed(_latest(stores, sensor, TIMELINE_WINDOWS)))
            ],
        }
        for sensor in sensors
    }


def endless_label(stores: Stores, sensor: str) -> str | None:
    """The class that everything the sensor sends is being taught as, if there is one."""
    last = "SELECT iif(end = 1e999, label, NULL) FROM spans WHERE sensor = ? ORDER BY era DESC, end DESC"
    label: str | None = stores.learning.value(f"{last} LIMIT 1", sensor)
    return label


def stays_unknown(stores: Stores, sensor: str) -> bool:
    voters = _latest(stores, sensor, _UNKNOWN_VOTERS)
    return 2 * sum(verdict.unknown for verdict in voters) > len(voters)


def _latest(stores: Stores, sensor: str, count: int) -> list[Verdict]:
    """Newest first."""
    rows = """SELECT classes, verdicts FROM blocks WHERE sensor = ? ORDER BY era DESC, last_start DESC"""
    with closing(stores.history.execute(rows, (sensor,))) as blocks:
        return list(islice((verdict for block in blocks for verdict in _backwards(*block)), count))


def _backwards(packed: bytes, verdicts: bytes) -> Iterator[Verdict]:
    classes, values = class_names(packed), memoryview(verdicts).cast("f")
    for row in reversed(range(0, len(values), PROBABILITIES + len(classes))):
        yield Verdict(classes[int(values[row + STATE])] if classes else None, values[row + NOVELTY] > 1)
