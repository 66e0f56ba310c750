"""Kills a loaded pipeline's processes, then checks that no window or label was lost or repeated.

    python -m benchmarks.chaos --kills 500
    python -m benchmarks.chaos --kills 100 --shards 2
    python -m benchmarks.chaos --kills 0 --plant early-ack

A run has three parts, because random kills alone miss bugs whose moment is short:

1. Each node dies just before and just after a commit to each of its tables.
2. Ingest is frozen while a publisher restarts, so that the same messages reach it twice.
3. Random processes get SIGKILL: one, several, or all at once, supervisors included.

Exits with 1 if the audit finds a fault, as it must with --plant. Linux only.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.processes import descendants
from benchmarks.traffic import SIGNAL, Traffic
from nodes.launch import Launched, free_endpoints, is_settled
from nodes.overview import fetch_status

PLANTS = ("early-ack", "no-duplicate-check")
SEND_EVERY = 0.04  # seconds
STUCK_AFTER = 150.0


class Chaos:
    """A pipeline in `folder`, under load. `top` heads its config. `labelled` sensors' worth is labelled."""

    def __init__(
        self,
        folder: Path,
        top: str = "",
        plant: str | None = None,
        sensors: int = 16,
        labelled: float = 1.0,
        seed: int = 0,
    ):
        self._path, self._faults = folder / "config.toml", folder / "faults"
        self._path.write_text(f"{top}\n{SIGNAL}{free_endpoints()}")
        self._faults.mkdir()
        if plant:
            (self._faults / "plant").write_text(plant)
        self._random = random.Random(seed)
        self.kills: Counter[str] = Counter()
        self._launched = self._launch().__enter__()
        self.traffic = Traffic(self._path, sensors, labelled / sensors, seed)

    @property
    def crash_points(self) -> list[str]:
        return sorted(mark.name for mark in self._faults.glob("* * *"))

    def crash_at_commits(self, tables: str = "") -> None:
        """With no tables named, it goes on until labels are learnt and checkpoints pass with no new death."""
        (self._faults / "armed").write_text(tables)
        if tables:
            self._until(lambda: len(self.crash_points) >= 2 * len(tables.split()))
        else:
            seen: list[str] | None = None
            while seen != (seen := self.crash_points):
                self._recover()
                self._carry_on(5)
        (self._faults / "armed").unlink()

    def repeat_messages(self) -> None:
        self._recover(learning=False)
        frozen = [pid for name, pid in self._processes().items() if name.endswith("ingest")]
        _signal(frozen, signal.SIGSTOP)
        self._carry_on(0.2)
        self.traffic.restart_publisher()
        self._carry_on(0.2)
        _signal(frozen, signal.SIGCONT)

    def kill_at_random(self, count: int, report: Callable[[], None] = lambda: None) -> None:
        """In bursts, so that some die as they start or catch up. Between bursts it must work again."""
        while self.kills.total() < count:
            self._recover()
            for _ in range(self._random.randint(1, 5)):
                self._carry_on(self._random.expovariate(3))
                if self._random.random() < 0.04:
                    self.kill_everything()
                    continue
                names = sorted(self._processes())
                odds = [0.2 if name == "run" else 1 for name in names]
                self._kill(set(self._random.choices(names, odds, k=self._random.choice((1, 1, 1, 2)))))
            report()

    def kill_everything(self) -> None:
        self._kill(set(self._processes()))

    def audit(self) -> dict[str, int]:
        """Let it finish, and stop it. Returns what is wrong."""
        self.traffic.finish()
        deadline = time.monotonic() + STUCK_AFTER
        while not (status := self._status()) or not is_settled(status):
            self._check(deadline)
            self.traffic.listen(0.1)
        self.traffic.hear_out(status["windows_predicted"])
        self.close()
        return self.traffic.audit(status["windows_learnt"])

    def close(self) -> None:
        self._launched.stop()

    def _kill(self, names: set[str]) -> None:
        victims = {name: pid for name, pid in self._processes().items() if name in names}
        _signal(list(victims.values()), signal.SIGKILL)
        self.kills.update(victims.keys())
        if "run" in victims:
            self._launched.process.wait()
            self._launched = self._launch()

    def _launch(self) -> Launched:
        search = [str(Path(__file__).with_name("faults")), *filter(None, [os.environ.get("PYTHONPATH")])]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(search), "SIGSTREAM_FAULTS": str(self._faults)}
        with self._path.with_name("log").open("ab") as log:
            return Launched(self._path, log, env)

    def _processes(self) -> dict[str, int]:
        return {"run": self._launched.process.pid, **descendants(self._launched.process.pid)}

    def _status(self) -> dict[str, Any] | None:
        """None unless every node is up."""
        with suppress(ConnectionError):
            status = fetch_status(self._launched.config, timeout=1)
            return status if status["ok"] else None
        return None

    def _recover(self, learning: bool = True) -> None:
        status = self._until(self._status)
        for total in ("windows_predicted", "windows_learnt")[: 1 + learning]:
            self._until(lambda: (self._status() or status)[total] > status[total])  # noqa: B023

    def _until(self, condition: Callable[[], Any]) -> Any:
        deadline = time.monotonic() + STUCK_AFTER
        while not (outcome := condition()):
            self._check(deadline)
            self._carry_on(0.2)
        return outcome

    def _check(self, deadline: float) -> None:
        if time.monotonic() > deadline or self._launched.process.poll() is not None:
            log = self._path.with_name("log").read_text()
            raise RuntimeError(f"The pipeline has not recovered. Its log ends:\n{log[-3000:]}")

    def _carry_on(self, seconds: float) -> None:
        for _ in range(round(seconds / SEND_EVERY)):
            self.traffic.send()
            time.sleep(SEND_EVERY)
            self.traffic.listen()


def _signal(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--shards", type=int)
    parser.add_argument("--plant", choices=PLANTS, help="put this bug into ingest")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    top = f"workers = {args.workers}\n" + (f"shards = {args.shards}" if args.shards else "")
    with tempfile.TemporaryDirectory() as folder:
        chaos = Chaos(Path(folder), top, args.plant, seed=args.seed)
        try:
            chaos.crash_at_commits()
            chaos.repeat_messages()
            chaos.kill_at_random(
                args.kills, lambda: print(chaos.kills.total(), end=" ", file=sys.stderr, flush=True)
            )
            faults = chaos.audit()
        finally:
            chaos.close()
        print(f"{len(chaos.crash_points)} crash points: {', '.join(chaos.crash_points)}")
        if tracebacks := Path(folder, "log").read_text().split("Traceback")[1:]:
            faults["exceptions in the log"] = len(tracebacks)
            print(tracebacks[0][:3000], file=sys.stderr)
    print(
        f"{chaos.kills.total()} kills: {', '.join(f'{name} {n}' for name, n in sorted(chaos.kills.items()))}"
    )
    print(f"{chaos.traffic.windows:,} windows and {chaos.traffic.labels:,} labels sent")
    print("\n".join(f"FAULT {name}: {n:,}" for name, n in faults.items()) or "Nothing lost or repeated.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
