"""The monitor's terminal: keys in, frames out. Into a pipe it prints a plain table now and then."""

import os
import select
import sys
import termios
import threading
import tty
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from nodes.config import Config
from nodes.health import stale_after
from nodes.monitor.board import Board
from nodes.monitor.view import SORTS, SensorTable, header
from nodes.node import Every
from nodes.overview import fetch_status
from stream.errors import InputError

_SCROLLS = {b"j": 1, b"\x1b[B": 1, b"k": -1, b"\x1b[A": -1, b"\x1b[6~": 20, b"\x1b[5~": -20}
_PIPED_ROWS, _PIPED_WIDTH = 50, 140


class Screen:
    def __init__(self, config: Config) -> None:
        self.board, self.closed = Board(), False
        self._config, self._console = config, Console(highlight=False)
        self._status: dict[str, Any] | None = None
        self._sort = self._first = 0
        self._paused = self._keyed = False
        self._live: Live | None = None
        self._frame_due = Every(0.2 if self._console.is_terminal else 2.0)
        self._stack, self._stopped = ExitStack(), threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._follow_status, daemon=True).start()
        if self._console.is_terminal:
            self._live = self._stack.enter_context(
                Live(console=self._console, screen=True, auto_refresh=False)
            )
            if sys.stdin.isatty():
                self._stack.callback(termios.tcsetattr, 0, termios.TCSAFLUSH, termios.tcgetattr(0))
                tty.setcbreak(0)
                self._keyed = True
        else:
            self._console.width = _PIPED_WIDTH
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()
        self._stack.close()

    def show(self, below: Callable[[], RenderableType] = Group) -> None:
        """Draw a frame, if one is due."""
        if not self._read_key() and (self._paused or not self._frame_due):
            return
        top, bottom = header(self._status, self.board.rate()), below()
        table = SensorTable(self.board, self._status, stale_after(self._config))
        if not self._live:
            self._console.print(top, table.draw(SORTS[0], 0, _PIPED_ROWS, self._console.width), "")
            return
        width, height = self._console.size
        room = max(len(table) and 1, height - 4 - len(self._console.render_lines(Group(top, bottom))))
        self._first = max(0, min(self._first, len(table) - room))
        waiting = Text(" No predictions yet. Attach a sensor, or try `sigstream publish`.", "dim")
        body = table.draw(SORTS[self._sort], self._first, room, width) if table else waiting
        pause = "resume" if self._paused else "pause"
        keys = f" q quit   s sort by {SORTS[self._sort]}   space {pause}   ↑↓ scroll"
        footer = Text(f"{keys}   {len(table):,} sensors", "dim")
        self._live.update(Group(top, "", body, bottom, "", footer), refresh=True)

    def _read_key(self) -> bool:
        if not self._keyed or not select.select([0], [], [], 0)[0]:
            return False
        key = os.read(0, 16)
        self.closed = key in (b"q", b"")
        self._paused ^= key == b" "
        self._sort = (self._sort + (key == b"s")) % len(SORTS)
        self._first += _SCROLLS.get(key, 0)
        return True

    def _follow_status(self) -> None:
        while not self._stopped.is_set():
            try:
                self._status = fetch_status(self._config)
            except (ConnectionError, InputError):
                self._status = None
            self._stopped.wait(1)
