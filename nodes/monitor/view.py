"""Draws the monitor. Names go into `Text`, never into markup."""

import time
from collections.abc import Iterable
from itertools import islice
from typing import Any

from rich.cells import cell_len
from rich.console import Group, JustifyMethod, RenderableType
from rich.table import Table
from rich.text import Text

from nodes.monitor.board import Board, Row
from nodes.text import age, printable

SORTS = ("attention", "name", "confidence", "state")
_COLOURS = (
    "green",
    "yellow",
    "magenta",
    "cyan",
    "red",
    "blue",
    "dark_orange",
    "medium_purple",
    "spring_green1",
)
_LEVELS = "▁▂▃▄▅▆▇█"
_SHORTEST_TRAIL, _LONGEST_TRAIL, _NOTES_ROOM = 10, 60, 24  # characters


def header(status: dict[str, Any] | None, rate: float) -> RenderableType:
    if status is None:
        return Text(
            " sigstream  Waiting for the pipeline. Start it with `sigstream run`. ", "bold white on red"
        )
    nodes = Text(" sigstream ", "bold reverse")
    for node in status["nodes"]:
        well = node["up"] and not node["fault"]
        if not well or len(status["nodes"]) <= 8:
            nodes.append(f"  ● {node['name']}", "green" if well else "bold red")
    facts = [
        f"{rate:,.0f} windows/s",
        f"{status['windows_predicted']:,} predicted",
        f"{status['windows_learnt']:,} learnt",
        f"model {status['model_version']}" + " (frozen)" * status["model_frozen"],
    ]
    if scored := status["windows_scored"]:
        facts.append(f"{status['windows_correct'] / scored:.1%} right")
    lines = [nodes, Text(" " + "  ·  ".join(facts))]
    faults = [f"{node['name']}: {node['fault']}" for node in status["nodes"] if node["fault"]]
    if status["refusals"]:
        faults.append(f"{status['messages_rejected']:,} refused. Latest: {status['refusals'][0]['reason']}")
    lines += [Text(f" {printable(fault)}", "red", no_wrap=True, overflow="ellipsis") for fault in faults[:2]]
    return Group(*lines)


class SensorTable:
    def __init__(self, board: Board, status: dict[str, Any] | None, stale_after: float) -> None:
        self._board, self._now, self._stale_after = board, time.monotonic(), stale_after
        self._warnings: dict[str, list[str]] = {}
        if status:
            for alert in status["alerts"]:
                self._warnings.setdefault(alert["sensor"], []).append(f"ALERT {alert['rule']}")
            for sensor in status["sensors"]:
                if sensor["problem"]:
                    self._warnings.setdefault(sensor["sensor"], []).append(sensor["problem"])
        # A sensor that has given no prediction since we began to watch may be the one that matters.
        self._silent = [s for s in status["sensors"] if s["sensor"] not in board.rows] if status else []

    def __len__(self) -> int:
        return len(self._board.rows) + len(self._silent)

    def draw(self, sort: str, first: int, height: int, width: int) -> Table:
        rows = sorted(self._board.rows.values(), key=lambda row: (self._rank(row, sort), row.latest.sensor))
        shown, truths = rows[first : first + height], any(row.truth for row in rows[:64])
        silent = self._silent[max(0, first - len(rows)) :][: height - len(shown)]
        names = _widest([*(row.latest.sensor for row in shown), *(s["sensor"] for s in silent)], width // 4)
        classes = _widest(self._board.classes, width // 7)
        widths = {"Sensor": names, "State": classes, "For": 7, "Now": classes, "Sure": 4}
        widths |= {"Really": classes} if truths else {}
        # Left to itself, rich would narrow every column alike, and the short ones would vanish.
        room = widths["Lately"] = max(1, width - sum(widths.values()) - 2 * len(widths) - 2)
        table = Table(box=None, header_style="bold underline")
        for title, size in widths.items():
            side: JustifyMethod = "right" if title in ("For", "Sure") else "left"
            table.add_column(title, width=size, no_wrap=True, justify=side)
        for row in shown:
            latest = row.latest
            table.add_row(
                Text(latest.sensor, "bold"),
                self._class(latest.state),
                age(latest.end - row.since),
                self._class(latest.label),
                Text(f"{latest.confidence:.0%}", "" if latest.confidence > 0.7 else "dim"),
                *[self._class(row.truth)] * truths,
                self._lately(row, room),
            )
        for sensor in silent:
            notes = [f"stale for {age(time.time() - sensor['heard'])}"] * sensor["stale"]
            notes += self._warnings.get(sensor["sensor"], [])
            table.add_row(
                Text(sensor["sensor"], "dim"), *[""] * (4 + truths), Text(printable("; ".join(notes)), "red")
            )
        return table

    def _lately(self, row: Row, room: int) -> Text:
        """The trail and then the notes, to which it gives way."""
        notes = printable("; ".join(self._notes(row)))
        length = min(room, max(_SHORTEST_TRAIL, min(_LONGEST_TRAIL, room - _NOTES_ROOM)))
        trail = self._trail(row, max(0, min(length, room - len(notes) - 1)) if notes else length)
        return Text.assemble(trail, " " * bool(trail and notes), (notes, "bold red"))

    def _rank(self, row: Row, sort: str) -> Any:
        latest = row.latest
        if sort == "attention":  # not for unknown windows, which come and go and would shuffle the table
            return latest.sensor not in self._warnings and self._now - row.heard <= self._stale_after
        return {"name": "", "confidence": latest.confidence, "state": latest.state or ""}[sort]

    def _notes(self, row: Row) -> list[str]:
        quiet = self._now - row.heard
        stale = [f"stale for {age(quiet)}"] if quiet > self._stale_after else []
        return self._warnings.get(row.latest.sensor, []) + (stale or ["unknown"] * row.latest.unknown)

    def _colour(self, label: str | None) -> str:
        number = self._board.classes.get(label or "")
        return "dim" if number is None else _COLOURS[number % len(_COLOURS)]

    def _class(self, label: str | None) -> Text:
        return Text(label or "-", self._colour(label))

    def _trail(self, row: Row, length: int) -> Text:
        text = Text(" " * (length - len(row.trail)))
        for label, confidence, unknown in islice(row.trail, max(0, len(row.trail) - length), None):
            text.append("?" if unknown else _LEVELS[min(int(8 * confidence), 7)], self._colour(label))
        return text


def _widest(names: Iterable[str], most: int) -> int:
    return max(len("Sensor"), min(most, max(map(cell_len, names), default=0)))
