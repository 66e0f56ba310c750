"""One shard's processes, as a Ray actor keeps them. Nothing here knows of Ray."""

import math
import subprocess
import sys
import threading
from pathlib import Path

from nodes.config import thaw_config
from nodes.place import Place
from nodes.storage.folder import StateFolder


class ShardRunner:
    """`frozen` is this run's config, under a name of its own in the front's state folder.

    A machine that can read it therefore shares that storage. Anywhere else the shard would begin
    again from nothing, and strand what it had acknowledged.
    """

    def __init__(self, frozen: Path) -> None:
        self._frozen = frozen
        self._process: subprocess.Popen[str] | None = None
        self._stopping, self._starting = False, threading.Lock()

    def run(self, place: Place) -> str:
        """Run the shard until it ends, and return its last words."""
        if not self._frozen.exists():
            return f"This machine does not share {self._frozen.parent}. Mount it there on every Ray node."
        self._outwait_earlier_copy(place.shard)
        command = [sys.executable, "-P", "-m", "nodes", "run", str(self._frozen), "--supervised"]
        with self._starting:
            if self._stopping:
                return "It was stopped."
            # The shard ends when its standard input closes, which even our death brings about.
            self._process = process = subprocess.Popen(
                [*command, *place.flags], stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            )
        last_words = ""
        with process:
            for last_words in process.stderr or ():
                print(last_words, end="", file=sys.stderr, flush=True)
            status = process.wait()
        if status < 0:
            return f"It was killed by signal {-status}."
        return last_words.strip().removeprefix("sigstream: ")

    def stop(self) -> None:
        with self._starting:
            self._stopping = True
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _outwait_earlier_copy(self, shard: int) -> None:
        """Ray gives up on a machine that is only cut off, where the shard may well be running still."""
        folder = StateFolder(StateFolder(thaw_config(self._frozen).state_dir).shard(shard))
        if folder.is_held("run"):
            print(f"Waiting for the earlier copy of shard {shard} to end.", file=sys.stderr, flush=True)
        if lock := folder.lock("run", patience=math.inf):
            lock.close()
