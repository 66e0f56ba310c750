"""What follows from a config and a cluster's machines: how many shards, and where each may run.

A shard runs only where its folder is. Anywhere else it would begin again from nothing, and strand
what it had acknowledged. So it can move if all machines share the front's storage, and not otherwise.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from nodes.config import Config
from nodes.endpoints import is_local, reachable
from nodes.place import Place, tcp_address
from nodes.storage.folder import StateFolder
from stream import limits
from stream.errors import InputError


@dataclass(frozen=True)
class Storage:
    """What one machine has at `state_dir`."""

    shared: bool  # with the front
    shards: frozenset[int]

    @classmethod
    def survey(cls, marker: Path) -> "Storage":
        """`marker` is a file that the front has just put in its state folder."""
        folder = StateFolder(marker.parent)
        return cls(marker.exists(), frozenset(n for n in range(limits.SHARDS) if folder.shard(n).is_dir()))


@dataclass(frozen=True)
class Plan:
    config: Config
    front: str  # its `ingest` endpoint, as the shards reach it
    homes: list[str | None]  # for each shard, the machine that it must run on, if any

    def place(self, shard: int, host: str) -> Place:
        return Place(shard, None if is_local(self.front) else host, self.front)


def plan(config: Config, here: str, machines: Mapping[str, Storage], is_new: bool) -> Plan:
    """`here` is the front's IP address. `machines` are the Ray nodes that take work, by theirs."""
    if not is_new and not config.shards:
        raise InputError(f"The state in {config.state_dir} has no shards. Choose a new state_dir for Ray.")
    if not machines:
        raise InputError("No node of this Ray cluster has a CPU to offer. Start one with `ray start`.")
    ingest = config.endpoints.ingest
    if is_local(ingest) and (others := [host for host in machines if host != here]):
        raise InputError(
            f"The Ray node at {others[0]} cannot reach endpoints.ingest = {ingest!r}. "
            'Listen at an address such as "tcp://0.0.0.0:5555", with keys from `sigstream keygen`.'
        )
    shards = config.shards or min(len(machines), limits.SHARDS)
    homes = [_home(config, shard, machines, is_new) for shard in range(shards)]
    can_move = all(storage.shared for storage in machines.values()) and not is_local(ingest)
    on_every_interface = reachable(ingest) != ingest
    return Plan(
        replace(config, shards=shards),
        tcp_address(here, ingest.rpartition(":")[2]) if on_every_interface else ingest,
        [None if can_move else home for home in homes],
    )


def _home(config: Config, shard: int, machines: Mapping[str, Storage], is_new: bool) -> str:
    folder = StateFolder(config.state_dir).shard(shard)
    holders = [host for host, storage in machines.items() if shard in storage.shards]
    if len(holders) > 1 and not all(machines[host].shared for host in holders):
        raise InputError(f"{' and '.join(holders)} each have a {folder}. Move all but the right one aside.")
    if not holders and not is_new:
        raise OSError(
            f"No live Ray node has {folder}. Bring its machine back. "
            "If its disk is lost, make that folder, empty, on the machine that is to take over."
        )
    choices = sorted(holders or machines)
    return choices[shard % len(choices)]
