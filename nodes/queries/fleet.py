"""What every sensor is doing just now, and what it did lately."""

import time
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import Any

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
                {"state": state, "unknown": unknown, "windows": len(list(run))}
                for (state, unknown), run in groupby(_latest(stores, sensor, TIMELINE_WINDOWS))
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
    votes = [unknown for _, unknown in _latest(stores, sensor, _UNKNOWN_VOTERS)]
    return 2 * sum(votes) > len(votes)


def _latest(stores: Stores, sensor: str, count: int) -> list[tuple[str | None, bool]]:
    """Each window's state and whether it is unknown, oldest first."""
    newest_first = """SELECT classes, verdicts, length(starts) / 8 FROM blocks WHERE sensor = ?
                      ORDER BY era DESC, last_start DESC"""
    blocks = []
    with closing(stores.history.execute(newest_first, (sensor,))) as rows:
        for packed, verdicts, size in rows:
            blocks.append((packed, verdicts if size <= count else verdicts[-len(verdicts) // size * count :]))
            if (count := count - size) <= 0:
                break
    windows: list[tuple[str | None, bool]] = []
    # A live sensor has a block for each window, so those of one layout are read together.
    for packed, group in groupby(reversed(blocks), itemgetter(0)):
        classes, values = class_names(packed), memoryview(b"".join(map(itemgetter(1), group))).cast("f")
        width = PROBABILITIES + len(classes)
        windows += [
            (classes[int(state)] if classes else None, novelty > 1)
            for state, novelty in zip(values[STATE::width], values[NOVELTY::width], strict=True)
        ]
    return windows
