"""What follows from a config and a cluster's machines: how many shards, and how they reach the front."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nodes.config import Config
from nodes.endpoints import is_local, reachable
from nodes.place import Place, tcp_address
from stream import limits
from stream.errors import InputError


@dataclass(frozen=True)
class Plan:
    config: Config
    front: str  # its `ingest` endpoint, as the shards reach it

    @property
    def shards(self) -> range:
        return range(self.config.shards or 0)

    def place(self, shard: int, host: str) -> Place:
        return Place(shard, None if is_local(self.front) else host, self.front)


def plan(config: Config, here: str, hosts: Sequence[str], has_state: bool) -> Plan:
    """`here` is the front's IP address, and `hosts` has one for each Ray node that takes work."""
    if has_state and not config.shards:
        raise InputError(f"The state in {config.state_dir} has no shards. Choose a new state_dir for Ray.")
    if not hosts:
        raise InputError("No node of this Ray cluster has a CPU to offer. Start one with `ray start`.")
    ingest = config.endpoints.ingest
    if is_local(ingest) and (others := [host for host in hosts if host != here]):
        raise InputError(
            f"The Ray node at {others[0]} cannot reach endpoints.ingest = {ingest!r}. "
            'Listen at an address such as "tcp://0.0.0.0:5555", with keys from `sigstream keygen`.'
        )
    sharded = replace(config, shards=config.shards or min(len(hosts), limits.SHARDS))
    on_every_interface = reachable(ingest) != ingest
    return Plan(sharded, tcp_address(here, ingest.rpartition(":")[2]) if on_every_interface else ingest)
