"""The front daemon. Publishers and Subscribers only learn from it where to go; bare sockets pass through."""

import time

import zmq

from nodes.broadcast import Broadcast
from nodes.desk import Desk
from nodes.front.relays import BareIntake, BareOutput
from nodes.front.roster import Roster
from nodes.ingest.intake import ACKED_ROLES, BARE_FRAME_BYTES, BARE_ROLES, Intake, Pending
from nodes.node import Every, Node
from nodes.security.gate import Gate, reply
from nodes.security.keys import Grant
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning
from stream.errors import InputError
from stream.wire.requests import Data, Hello, Request, Sync, read_request, refusal

_REQUESTS_A_STEP = 256
_SYNC_BYTES = 2**27
_LOOK_MS = 50  # how often the learner's store is looked at for news


class Front(Node):
    def start(self) -> None:
        config = self.config
        self._journal, self._learning = Journal(self.folder.path, write=True), Learning(self.folder.path)
        self._desk = Desk(config, None, self.context, self._journal)
        self._roster = Roster(config, self._journal, self._learning)
        self._desk.shards = self._roster.addresses
        self._intake = Intake(config, None, None)
        self._trim_due, self._news_due = Every(0.5), Every(_LOOK_MS / 2000)
        self._gate, self._poller = Gate(self.context, config), zmq.Poller()
        self._requests, self._bare = self.context.socket(zmq.ROUTER), self.context.socket(zmq.PULL)
        self._requests.rcvhwm = self._bare.rcvhwm = 64
        self._gate.bind(self._requests, config.endpoints.ingest, ACKED_ROLES, _SYNC_BYTES)
        self._gate.bind(self._bare, config.endpoints.push, BARE_ROLES, BARE_FRAME_BYTES)
        self._broadcast = Broadcast(self.context, self._gate, config, self._poller, self._roster.histories)
        self._bare_intake, self._bare_output = BareIntake(config), BareOutput(config, self._poller)
        for socket in (self._requests, self._desk.reports, self._gate.handshakes):
            self._poller.register(socket, zmq.POLLIN)

    def step(self) -> None:
        self._poller.register(self._bare, zmq.POLLIN if self._bare_intake.has_room else 0)
        ready = dict(self._poller.poll(_LOOK_MS))
        self._gate.tend(ready)
        self._desk.tend(ready)
        self._broadcast.tend(ready)
        self._bare_output.relay(ready, self._broadcast, self._roster.histories)
        self._serve_requests()
        for peer in self._roster.peers_with_news() if self._news_due else ():
            reply(self._requests, peer, {"op": "news"})
        if self._bare in ready:
            self._forward_bare()
        if refusals := self._intake.pending.refusals:
            self._journal.count_refusals(refusals, time.time())
        self._intake.pending = Pending()
        if self._trim_due:
            self._journal.execute(
                "DELETE FROM deliveries WHERE id <= ?", (self._learning.progress().delivery,)
            )

    def stop(self) -> None:
        """Bare publishers cannot send again, so pass on what they have handed over."""
        deadline = time.monotonic() + 2
        while time.monotonic() < deadline and not self._bare_intake.settled:
            self.step()

    def _serve_requests(self) -> None:
        for _ in range(_REQUESTS_A_STEP):
            if not (received := self._gate.receive(self._requests)):
                break
            (peer, *frames), grant = received
            try:
                reply(self._requests, peer, self._answer(peer, read_request(frames), grant))
            except InputError as error:
                reply(self._requests, peer, refusal(self._intake.refuse(str(error))))

    def _answer(self, peer: bytes, request: Request, grant: Grant) -> dict[str, object]:
        if not (isinstance(request, Sync) and grant.admin):
            return self._desk.answer(Hello() if isinstance(request, Data) else request, grant)
        earlier = self._roster.addresses.copy()
        answer = self._roster.sync(peer, request, time.monotonic())
        if self._roster.addresses != earlier:
            self._broadcast.announce(self._roster.histories)
        return answer

    def _forward_bare(self) -> None:
        now = time.time()
        for _ in range(16 * _REQUESTS_A_STEP):
            if not self._bare_intake.has_room or not (received := self._gate.receive(self._bare)):
                break
            frames, grant = received
            if not self._intake.offer_bare(frames, grant, now):
                self._bare_intake.forward(self._intake.pending.messages.pop().sensor, frames[0])
