import msgpack
import pytest
import zmq

from stream import InputError
from stream.wire.names import shard_of
from tests.pipeline import LONG, WINDOW, show, take, tone, verdict, wait_for, windows_in

SENSORS = [f"pump-{number}" for number in range(6)]
ON_SHARD = {shard_of(sensor, 2): sensor for sensor in SENSORS}


def send_all(running, t0=0):
    for number, sensor in enumerate(SENSORS):
        with running.publisher(sensor) as publisher:
            show(publisher, ("slow", "fast", "shrill")[number % 3], t0)


def test_shards_look_like_one_machine_and_predict_the_same(pipeline):
    heard = []
    for top in ("", "shards = 2"):
        running = pipeline(trained=True, top=top)
        subscriber = running.subscriber()
        send_all(running)
        heard.append(take(subscriber, len(SENSORS) * windows_in(LONG)))
        assert running.settle()["windows_predicted"] == len(heard[-1]) == len(running.export("predictions"))
    alone, sharded = (sorted(predictions, key=lambda p: (p.sensor, p.start)) for predictions in heard)
    assert {p.position.shard for p in sharded} == {0, 1}
    assert [(*p[:4], p.state, p.model_version) for p in sharded] == [(*p[:4], p.state, 1) for p in alone]
    assert [p.confidence for p in sharded] == pytest.approx([p.confidence for p in alone], abs=1e-3)

    reader = running.subscriber(after="start")
    begun = take(reader, 30)
    rest = take(running.subscriber(after=reader.position), len(sharded) - 30)
    assert sorted(p.position for p in begun + rest) == sorted(p.position for p in sharded)
    with pytest.raises(InputError, match="no position for shard"):
        running.subscriber(after=begun[-1].position).receive(60)
    running.stop()
    assert len(running.export("samples")) == len(SENSORS) * LONG
    running.edit("shards = 2", "shards = 3")
    assert "shards = 2" in running.command("run", expect=2).stderr


def test_a_label_on_one_shard_teaches_all_and_deaths_lose_nothing(pipeline):
    running = pipeline(top="shards = 2")
    subscriber, publisher = running.subscriber([ON_SHARD[0]]), running.publisher(ON_SHARD[0])
    victims = ("front", "shard-0/ingest", "shard-0/envoy", "shard-0/outlet", "learner")
    for number, victim in enumerate(victims):
        kind = ("slow", "fast")[number % 2]
        running.settle()
        running.kill(victim)
        show(publisher, kind, 100 * number)
        publisher.label(kind, 100 * number, 100 * number + 8)
        publisher.flush()
    total = len(victims) * windows_in(LONG)
    assert [p.position.sequence for p in take(subscriber, total)] == list(range(1, total + 1))
    status = running.settle()
    assert status["windows_learnt"] == status["windows_predicted"] == total
    assert [verdict(running, kind, ON_SHARD[1]) for kind in ("slow", "fast")] == [{"slow"}, {"fast"}]


def test_bare_sockets_pass_through_the_front(pipeline):
    running = pipeline(trained=True, top="shards = 2")
    with zmq.Context() as context, context.socket(zmq.SUB) as bare:
        bare.subscribe(b"pump")
        bare.connect(running.config.endpoints.predictions)
        starts, heard = iter(range(0, 10**6, 100)), {}

        def all_heard():
            samples, t0 = tone("fast", WINDOW).tobytes(), next(starts)
            running.push(*({"sensor": sensor, "t0": t0, "samples": samples} for sensor in SENSORS))
            while bare.poll(100):
                prediction = msgpack.unpackb(bare.recv_multipart()[1])
                heard[prediction["sensor"]] = prediction["label"]
            return len(heard) == len(SENSORS)

        wait_for(all_heard)
    assert set(heard.values()) == {"fast"}
    running.push({"sensor": "pump-1", "samples": [[1, 2, 3]]})
    assert "channel count" in running.wait_for(messages_rejected=1)["refusals"][0]["reason"]
