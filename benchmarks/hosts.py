"""Several hosts on one Linux machine, on a network that leads nowhere else. It needs root.

Each host has its own network, processes and mounts. All of it lives inside the namespaces that
`in_isolation` makes, so the kernel removes every process, link and rule when that command ends.
"""

import json
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

_UNSHARE = ("unshare", "--net", "--pid", "--mount-proc", "--kill-child")
_NETWORK = "10.77.0"
_CUT_OFF = """table inet partition {
    chain arriving { type filter hook input priority 0; iifname "eth0" drop; }
    chain leaving { type filter hook postrouting priority 0; oifname "eth0" drop; }
}"""


def in_isolation(command: Sequence[str]) -> int:
    process = subprocess.Popen([*_UNSHARE, *command])
    try:
        return process.wait()
    finally:
        _end_namespace(process)


def make_switch() -> None:
    """The bridge that joins the hosts. The caller is on it too, as a client."""
    if os.getpid() != 1 or json.loads(subprocess.check_output(["ip", "-json", "route"])):
        raise SystemExit("This must run in namespaces of its own.")
    _ip([], "link add switch type bridge", f"address add {_NETWORK}.254/24 dev switch", "link set switch up")


class Host:
    def __init__(self, number: int, env: dict[str, str], log: IO[bytes]) -> None:
        self.address, self._env, self._log = f"{_NETWORK}.{number}", env, log
        # The shell is the host's init: it reaps orphans, and everything there dies with it.
        boot = "echo up; sleep infinity & wait"
        self._machine = subprocess.Popen([*_UNSHARE, "sh", "-c", boot], stdout=subprocess.PIPE, stderr=log)
        assert self._machine.stdout
        self._machine.stdout.readline()
        (init,), port = children(self._machine.pid), f"port{number}"
        self._enter = ["nsenter", f"--target={init}", "--net", "--pid", "--mount"]
        _ip([], f"link add {port} type veth peer name eth0 netns {init}", f"link set {port} master switch up")
        _ip(self._enter, f"address add {self.address}/24 dev eth0", "link set eth0 up")

    def run(self, *command: object) -> None:
        if self.start(*command).wait():
            raise OSError(f"{command[0]} failed on {self.address}.")

    def start(self, *command: object) -> subprocess.Popen[bytes]:
        """The command itself is the returned process's child."""
        words = [*self._enter, *map(str, command)]
        return subprocess.Popen(
            words, env=self._env, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log
        )

    def parent_of(self, pid: int) -> int:
        stat = subprocess.check_output([*self._enter, "cat", f"/proc/{pid}/stat"], text=True)
        return int(stat.rpartition(")")[2].split()[1])

    def partition(self, seconds: float) -> None:
        subprocess.run([*self._enter, "nft", "-f", "-"], input=_CUT_OFF, text=True, check=True)
        time.sleep(seconds)
        self.run("nft", "delete", "table", "inet", "partition")

    def lose_power(self) -> None:
        """Its link goes first, so that nobody hears a connection close."""
        self.run("ip", "link", "delete", "eth0")
        _end_namespace(self._machine)


def children(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def _end_namespace(unshare: subprocess.Popen[bytes]) -> None:
    for init in children(unshare.pid) if unshare.poll() is None else ():
        os.kill(init, signal.SIGKILL)
    unshare.wait()


def _ip(enter: Sequence[str], *commands: str) -> None:
    batch = "\n".join(["link set lo up", *commands, ""])
    subprocess.run([*enter, "ip", "-batch", "-"], input=batch, text=True, check=True)
