"""One shard's processes, as a Ray actor keeps them. Nothing here knows of Ray."""

import math
import subprocess
import sys
import threading

from nodes.config import Config, freeze_config
from nodes.place import Place
from nodes.storage.folder import StateFolder


class ShardRunner:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._process: subprocess.Popen[str] | None = None
        self._stopping, self._starting = False, threading.Lock()

    def run(self, place: Place) -> str:
        """Run the shard until it ends, and return its last words."""
        folder = StateFolder(place.narrow(self._config).state_dir)
        if not folder.path.is_dir():
            return f"This machine has no {folder.path}. Mount the storage that holds it."
        _outwait_earlier_copy(folder)
        freeze_config(self._config, frozen := folder.note("launch"))
        command = [sys.executable, "-P", "-m", "nodes", "run", str(frozen), "--supervised"]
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


def _outwait_earlier_copy(folder: StateFolder) -> None:
    """Ray gives up on a machine that is only cut off, where the shard may well be running still."""
    if folder.is_held("run"):
        print(f"Waiting for the earlier copy of {folder.path.name} to end.", file=sys.stderr, flush=True)
    if lock := folder.lock("run", patience=math.inf):
        lock.close()
