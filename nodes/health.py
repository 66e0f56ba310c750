"""The pipeline's status: what the nodes report, beside what the state folder holds."""

import time
from typing import Any

import msgspec

from nodes.clock import RisingClock
from nodes.config import Config
from nodes.place import Place
from nodes.pulse import Report
from nodes.roles import node_names
from nodes.storage.folder import StateFolder
from nodes.storage.history import History
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning, Learnt

SILENT_AFTER = 4.0  # seconds without a report
_SENSORS_LISTED = 1000


def stale_after(config: Config) -> float:
    """Seconds of silence after which a sensor is stale. A checkpoint's news can be 5 s old."""
    return max(10.0, 3 * config.signal.hop / config.signal.rate)


class Health:
    def __init__(self, config: Config, place: Place | None) -> None:
        self._config, self._place = config, place
        self._folder = folder = StateFolder(config.state_dir)
        self._journal, self._history = Journal(folder.path), History(folder.path)
        self._learning = Learning(folder.path)
        self._clock = RisingClock(self._journal.newest()[1])
        self._reports: dict[str, tuple[Report, float]] = {}

    def hear(self, report: Report) -> None:
        if not report.ready and not report.fault and report.name in self._reports:
            report.fault = self._reports[report.name][0].fault  # it stands until a successor is working
        self._reports[report.name] = report, time.monotonic()

    def status(self) -> dict[str, Any]:
        nodes = [self._node(name, role) for name, (role, _) in node_names(self._config, self._place).items()]
        history, learnt = self._history, self._learning.progress()
        progress = history.progress()
        damage = history.execute("SELECT text, stored FROM damage ORDER BY rowid DESC LIMIT 20")
        raised = history.execute("SELECT * FROM raised ORDER BY time DESC LIMIT ?", (_SENSORS_LISTED,))
        scores = "SELECT total(count), total(count * (truth = predicted)) FROM scores"
        scored, correct = map(int, self._learning.execute(scores).fetchone())
        drifts = self._learning.execute("SELECT * FROM drifts ORDER BY id DESC LIMIT 20")
        return {
            "ok": all(node["up"] and not node["fault"] for node in nodes),
            "nodes": nodes,
            "windows_predicted": progress.predicted,
            "windows_learnt": learnt.windows,
            "windows_unlearnt": learnt.unlearnt,
            "messages_rejected": self._journal.rejected(),
            "model_version": self._learning.published_version(),
            "model_frozen": learnt.frozen,
            "windows_scored": scored,
            "windows_correct": correct,
            "batches_waiting": self._journal.newest()[0] - min(progress.done),
            "learner_behind": learnt.block < progress.predicted or self._learner_behind(learnt),
            "stored_bytes": sum(db.used_bytes for db in (self._journal, history, self._learning)),
            "refusals": self._journal.refusals(),
            "notices": [{"text": text, "count": 1, "latest": at} for text, at in damage]
            + self._learning.notices(),
            "alerts": [{"sensor": sensor, "rule": rule, "since": since} for sensor, rule, since in raised],
            "drifts": [
                {"sensor": sensor, "cause": cause, "time": at, "latest": stored}
                for _, stored, sensor, cause, at in drifts
            ],
            "sensor_count": history.value("SELECT count(*) FROM sensors"),
            "sensors": self._sensors(),
        }

    def _learner_behind(self, learnt: Learnt) -> bool:
        return bool(
            self._learning.is_behind(learnt, self._history.newest_label())
            or self._journal.value("SELECT 1 FROM deliveries WHERE id > ?", learnt.delivery)
            or (self._place and self._learning.value("SELECT 1 FROM lessons"))
        )

    def _node(self, name: str, role: str) -> dict[str, Any]:
        report, heard = self._reports.get(name) or (None, 0.0)
        if report and not self._folder.is_held(name):
            report.ready = False  # for good, as a successor takes the lock before it first reports
        up = bool(report and report.ready and time.monotonic() - heard < SILENT_AFTER)
        return {
            "role": role,
            "name": name,
            "pid": report and report.pid,
            "up": up,
            "fault": report and report.fault,
        }

    def _sensors(self) -> list[dict[str, Any]]:
        now, limit = self._clock.now(), stale_after(self._config)
        rows = self._history.execute(
            "SELECT sensor, heard, problem, counts FROM sensors ORDER BY heard DESC LIMIT ?",
            (_SENSORS_LISTED,),
        )
        return [
            {
                "sensor": sensor,
                "heard": heard,
                "stale": now - heard > limit,
                "problem": problem,
                "counts": msgspec.msgpack.decode(counts),
            }
            for sensor, heard, problem, counts in sorted(rows)
        ]
