"""The delivery state machines, over a network that loses, repeats and reorders, between ends that crash."""

import random
from dataclasses import replace

import pytest

from stream.client.spool import SpoolQueue
from stream.wire.delivery import FIRST_CREDIT, PROBE_AFTER, Cursor, MemoryQueue, Outbox


class World:
    """The receiver takes parts, commits and acknowledges as separate steps, so it can die between any two."""

    def __init__(self, seed, open_queue):
        self.random, self.open_queue, self.now = random.Random(seed), open_queue, 0.0
        self.outbox, self.sent = Outbox(open_queue()), []
        self.parts, self.acks = [], []
        self.cursors, self.stored = {}, []
        self.restart_receiver()

    def send(self):
        self.sent.append(b"%d " % len(self.sent) * self.random.choice((1, 1, 9000)))
        self.outbox.queue.append(self.sent[-1])

    def transmit(self):
        self.now += self.random.choice((0, 0.01, PROBE_AFTER))
        if part := self.outbox.take(self.now):
            self.parts.append(part)

    def take(self):
        if self.parts:
            part = self.parts.pop(0)
            cursor = self.working.setdefault(part.stream, replace(self.cursors.get(part.stream, Cursor())))
            self.pending += cursor.take(part)
            self.owed.append(part)

    def commit(self):
        self.stored += self.pending
        self.cursors |= self.working
        self.due += self.owed
        self.working, self.pending, self.owed = {}, [], []

    def acknowledge(self):
        credit = self.random.choice((0, 100, 2**20))
        self.acks += [self.cursors[part.stream].ack(part, credit) for part in self.due]
        self.due = []

    def hear(self):
        if self.acks and (ack := self.acks.pop(0)).stream == self.outbox.queue.stream:
            self.outbox.receive(ack, self.now)

    def disturb(self):
        if frames := self.random.choice((self.parts, self.acks)):
            frame = frames.pop(self.random.randrange(len(frames)))
            for _ in range(self.random.randrange(3)):
                frames.insert(self.random.randint(0, len(frames)), frame)

    def restart_receiver(self):
        self.working, self.pending, self.owed, self.due = {}, [], [], []

    def restart_sender(self):
        self.outbox.queue.close()
        self.outbox = Outbox(self.open_queue())

    def live(self, *faults):
        calm, queue = [self.transmit, self.take, self.commit, self.acknowledge, self.hear], None
        for step in self.random.choices([*calm * 3, self.send, self.send, *faults], k=600):
            step()
            queue = self.outbox.queue
            assert len(self.stored) >= len(self.sent) - (queue.last - queue.acknowledged), (
                "acknowledged early"
            )
        for step in calm * 3000:
            if self.outbox.settled:
                break
            step()
        assert self.outbox.settled and queue.size == 0
        assert self.stored == self.sent and len(self.sent) > 20
        queue.close()


def test_each_message_is_stored_once_and_in_order():
    for seed in range(150):
        world = World(seed, MemoryQueue)
        world.live(world.disturb, world.disturb, world.restart_receiver)


@pytest.mark.parametrize("seed", range(6))
def test_a_spool_keeps_that_true_when_the_sender_crashes_too(seed, tmp_path):
    world = World(seed, lambda: SpoolQueue(tmp_path / "spool"))
    world.live(world.disturb, world.restart_receiver, world.restart_sender)


def test_the_model_notices_a_receiver_that_acknowledges_before_it_commits():
    class Hasty(World):
        def take(self):
            super().take()
            self.acks += [self.working[part.stream].ack(part, 2**20) for part in self.owed]

    world = Hasty(0, MemoryQueue)
    with pytest.raises(AssertionError, match="acknowledged early"):
        world.live(world.restart_receiver)


def test_a_sender_keeps_within_its_credit_and_probes_when_it_has_none():
    outbox, cursor = Outbox(MemoryQueue()), Cursor()
    for _ in range(1000):
        outbox.queue.append(bytes(1024))
    part = outbox.take(0)
    assert len(cursor.take(part)) == FIRST_CREDIT // 1024 and outbox.take(0) is None
    outbox.receive(cursor.ack(part, 0), 0)
    assert outbox.take(PROBE_AFTER / 2) is None
    probe = outbox.take(PROBE_AFTER)
    assert probe.messages == []
    outbox.receive(cursor.ack(probe, 2048), 1)
    assert len(outbox.take(1).messages) == 2


def test_a_lost_acknowledgement_hides_no_refusal_and_a_forgotten_stream_carries_on():
    outbox, cursor = Outbox(MemoryQueue()), Cursor()
    outbox.queue.append(b"bad")
    cursor.take(outbox.take(0))
    cursor.refuse("It is bad.")
    outbox.receive(cursor.ack(outbox.take(PROBE_AFTER), 100), PROBE_AFTER)
    assert (outbox.settled, outbox.refused, outbox.reason) == (True, 1, "It is bad.")
    outbox.queue.append(b"good")
    assert Cursor().take(outbox.take(1)) == [b"good"]
