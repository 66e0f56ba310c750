"""The outlet's side of `nodes.worker.link`: which worker's output comes next."""

from dataclasses import dataclass

from nodes.worker.link import Claim, Delivery


@dataclass
class Holding:
    lanes: list[int]
    taken: int = 0


class Claims:
    def __init__(self) -> None:
        self._holdings: dict[bytes, Holding] = {}

    def grant(self, claim: Claim) -> None:
        if claim.token not in self._holdings:
            lanes = set(claim.lanes)
            self._holdings = {
                token: held for token, held in self._holdings.items() if lanes.isdisjoint(held.lanes)
            }
            self._holdings[claim.token] = Holding(claim.lanes)

    def take(self, delivery: Delivery) -> list[int] | None:
        """The lanes that it is for, or None if its claim is lost."""
        holding = self._holdings.get(delivery.token)
        if not holding or delivery.number != holding.taken + (delivery.output is not None):
            self._holdings.pop(delivery.token, None)
            return None
        holding.taken = delivery.number
        return holding.lanes
