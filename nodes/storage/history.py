"""The history: clean samples, predictions, labels and alerts, with the workers' places in the journal.

1. Sensors fall into a fixed number of lanes, and workers own lanes. Places are kept by lane, so the
   number of workers may change at any restart.
2. `done` is the journal batch through which a lane's output is stored. It is committed with that
   output, so each window has exactly one prediction.
3. `saved` is the batch at which the lane's sensors were last checkpointed. A worker resumes there,
   and keeps quiet until it passes `done`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from nodes.storage.database import Database
from stream import limits
from stream.wire.predictions import Block, class_names

LANES = limits.WORKERS

_BLOCK = "last, sensor, starts, version, classes, verdicts, alerts"


class StretchRow(NamedTuple):
    sensor: str
    era: int
    segment: int
    first: int  # the first sample's index in its segment
    start: float
    end: float
    samples: bytes


class BlockRow(NamedTuple):
    sensor: str
    era: int
    segment: int
    first: int  # the index of the first window's first sample
    start: float
    last_start: float
    starts: bytes
    version: int
    classes: bytes
    verdicts: bytes
    alerts: bytes | None


class LabelRow(NamedTuple):
    sensor: str
    era: int  # the sensor's, when the label came
    newest: float | None  # likewise
    label: str | None
    start: float
    end: float | None


class AlertRow(NamedTuple):
    sensor: str
    rule: str
    raised: bool
    time: float
    truth: float
    certainty: float


class SensorRow(NamedTuple):
    sensor: str
    lane: int
    heard: float
    waiting: bool  # it holds samples that a timeout will release
    problem: str | None
    counts: bytes
    state: bytes


class Output(msgspec.Struct, array_like=True):
    """What a worker made of the journal, up to batch `through`."""

    through: int
    stretches: list[StretchRow] = []
    blocks: list[BlockRow] = []
    labels: list[LabelRow] = []
    alerts: list[AlertRow] = []
    watchers: list[tuple[str, bytes]] = []
    damage: list[str] = []
    checkpoint: list[SensorRow] | None = None


class Progress(msgspec.Struct, array_like=True):
    epoch: int
    epoch_start: int = 0  # the number of predictions that there were when the epoch began
    predicted: int = 0
    stored: float = 0.0  # when the last commit was made; it always rises
    done: list[int] = msgspec.field(default_factory=lambda: [0] * LANES)
    saved: list[int] = msgspec.field(default_factory=lambda: [0] * LANES)


class History(Database):
    FILE = "history.db"
    SCHEMA = """
        CREATE TABLE progress (id INTEGER PRIMARY KEY, body BLOB);
        CREATE TABLE stretches (stored REAL, sensor TEXT, era INTEGER, segment INTEGER, first INTEGER,
            start REAL, end REAL, samples BLOB);
        CREATE INDEX stretches_in_time ON stretches (sensor, era, end);
        CREATE TABLE blocks (last INTEGER PRIMARY KEY, stored REAL, sensor TEXT, era INTEGER, segment INTEGER,
            first INTEGER, start REAL, last_start REAL, starts BLOB, version INTEGER, classes BLOB,
            verdicts BLOB, alerts BLOB);
        CREATE INDEX blocks_in_time ON blocks (sensor, era, last_start);
        CREATE TABLE labels (id INTEGER PRIMARY KEY AUTOINCREMENT, stored REAL, sensor TEXT, era INTEGER,
            newest REAL, label TEXT, start REAL, end REAL);
        CREATE TABLE alerts (id INTEGER PRIMARY KEY AUTOINCREMENT, stored REAL, sensor TEXT, rule TEXT,
            raised INTEGER, time REAL, truth REAL, certainty REAL);
        CREATE TABLE raised (sensor TEXT, rule TEXT, time REAL, PRIMARY KEY (sensor, rule)) WITHOUT ROWID;
        CREATE TABLE posted (rule TEXT PRIMARY KEY, alert INTEGER) WITHOUT ROWID;
        CREATE TABLE watchers (sensor TEXT PRIMARY KEY, state BLOB) WITHOUT ROWID;
        CREATE TABLE damage (stored REAL, text TEXT UNIQUE);
        CREATE TABLE sensors (sensor TEXT UNIQUE, lane INTEGER, heard REAL, waiting INTEGER, problem TEXT,
            counts BLOB, state BLOB);
        CREATE INDEX sensors_by_age ON sensors (heard)
    """

    def progress(self) -> Progress:
        return msgspec.msgpack.decode(self.value("SELECT body FROM progress"), type=Progress)

    def set_progress(self, progress: Progress) -> None:
        self.execute("REPLACE INTO progress VALUES (0, ?)", (msgspec.msgpack.encode(progress),))

    def store(
        self, outputs: Sequence[tuple[Sequence[int], Output]], progress: Progress, now: float
    ) -> list[Block]:
        """Commit each output for its lanes, and move `progress` on to match. Returns the new predictions."""
        blocks = []
        progress.stored = max(now, math.nextafter(progress.stored, math.inf))
        with self.transaction():
            for lanes, output in outputs:
                blocks += self._insert(output, progress)
                for lane in lanes:
                    if output.through > progress.done[lane]:
                        progress.done[lane] = output.through
                    if output.checkpoint is not None:
                        progress.saved[lane] = output.through
            self.set_progress(progress)
        return blocks

    def _insert(self, output: Output, progress: Progress) -> list[Block]:
        stored = progress.stored
        numbered = []
        for block in output.blocks:
            progress.predicted += len(block.starts) // 8
            numbered.append((progress.predicted, stored, *block))
        self._add("blocks", numbered)
        self._add("stretches", [(stored, *row) for row in output.stretches])
        self._add("labels", [(None, stored, *row) for row in output.labels])
        self._add("alerts", [(None, stored, *row) for row in output.alerts])
        self._add("damage", [(stored, text) for text in output.damage])
        self._add("watchers", output.watchers)
        self._add("sensors", output.checkpoint or [])
        for alert in output.alerts:
            if alert.raised:
                self._add("raised", [(alert.sensor, alert.rule, alert.time)])
            else:
                self.execute("DELETE FROM raised WHERE sensor = ? AND rule = ?", (alert.sensor, alert.rule))
        return [Block(row[0], row[2], *row[8:]) for row in numbered]

    def _add(self, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
        if rows:
            self.execute_many(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def blocks(self, after: int, through: int) -> Iterator[Block]:
        """The blocks that end in this range of sequence numbers."""
        query = f"SELECT {_BLOCK} FROM blocks WHERE last > ? AND last <= ? ORDER BY last"
        return map(Block._make, self.execute(query, (after, through)))

    def newest_block(self, sensor: str) -> Block | None:
        query = f"SELECT {_BLOCK} FROM blocks WHERE sensor = ? ORDER BY era DESC, last_start DESC LIMIT 1"
        row = self.execute(query, (sensor,)).fetchone()
        return Block._make(row) if row else None

    def classes(self) -> tuple[str, ...]:
        """Those of the newest prediction."""
        return class_names(self.value("SELECT classes FROM blocks ORDER BY last DESC LIMIT 1") or b"\x90")

    def newest_label(self) -> int:
        return self.value("SELECT max(id) FROM labels") or 0

    def block_end(self, sequence: int) -> int | None:
        """The last sequence number of the first stored block that reaches `sequence`."""
        end: int | None = self.value("SELECT min(last) FROM blocks WHERE last >= ?", sequence)
        return end

    def removed(self, progress: Progress) -> int:
        """How many of the earliest predictions retention has removed."""
        first = self.value("SELECT last - length(starts) / 8 FROM blocks ORDER BY last LIMIT 1")
        return progress.predicted if first is None else int(first)

    def predicted_by(self, moment: float) -> int:
        return self.value("SELECT last FROM blocks WHERE stored < ? ORDER BY last DESC LIMIT 1", moment) or 0

    def extent(self, sensor: str, at_most: int) -> tuple[int, float, float] | None:
        """The number, start and end of a sensor's newest stored era, up to that one."""
        extent: tuple[int, float, float] | None = self.execute(
            """SELECT era,
                   (SELECT start FROM stretches WHERE sensor = ?1 AND era = newest.era ORDER BY end), end
               FROM stretches AS newest WHERE sensor = ?1 AND era <= ?2
               ORDER BY era DESC, end DESC LIMIT 1""",
            (sensor, at_most),
        ).fetchone()
        return extent

    def has_samples(self, sensor: str) -> bool:
        return bool(self.value("SELECT 1 FROM stretches WHERE sensor = ?", sensor))

    def has_era(self, sensor: str, era: int) -> bool:
        """Whether any of its samples or predictions are left."""
        query = "SELECT 1 FROM {} WHERE sensor = ? AND era = ?"
        return any(self.value(query.format(table), sensor, era) for table in ("stretches", "blocks"))

    def trim(self, needed_from: float, expired: float, budget: int) -> None:
        self._trim(
            dict.fromkeys(("stretches", "blocks", "labels", "alerts"), "true"), expired, budget, needed_from
        )

    def forget_sensors(self, quiet_since: float) -> None:
        """Drop the checkpoints of sensors that are long quiet and have nothing else stored."""
        with self.transaction():
            gone = self.execute(
                """DELETE FROM sensors WHERE heard < ? AND NOT waiting
                   AND NOT EXISTS (SELECT 1 FROM stretches WHERE sensor = sensors.sensor)
                   AND NOT EXISTS (SELECT 1 FROM blocks WHERE sensor = sensors.sensor) RETURNING sensor""",
                (quiet_since,),
            ).fetchall()
            for table in ("watchers", "raised"):
                self.execute_many(f"DELETE FROM {table} WHERE sensor = ?", gone)
