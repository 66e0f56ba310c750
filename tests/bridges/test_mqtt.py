import json
import subprocess

import pytest

from tests.bridges.rigs import stored
from tests.pipeline import RATE, WINDOW, take

NUMBERS = range(WINDOW)
OBJECTS = [{"ts": n / RATE, "y": -n, "x": n, "battery": 97} for n in NUMBERS]
PAYLOADS = {
    "csv": [f"{n},{-n}" for n in NUMBERS],
    "table": [
        "\ufeffy;x\r\n" + "".join(f"{-n},0;{n},0\r\n" for n in half) for half in (range(16), range(16, 32))
    ],
    "objects": [json.dumps(one) for one in OBJECTS],
    "indented": [json.dumps(one, indent=2) for one in OBJECTS],
    "lines": ["\n".join(map(json.dumps, OBJECTS))],
    "list": [json.dumps([n, -n]) for n in NUMBERS],
    "rows": [json.dumps([[n, -n] for n in NUMBERS])],
    "batch": [json.dumps(OBJECTS, indent=1)],
    "block": [json.dumps({"t0": 5.0, "samples": [[n, -n] for n in NUMBERS]})],
}


def test_every_form_of_payload_gives_the_same_samples(running, bridge, broker):
    broker.start().publish("plant/csv/shake", "99,99", retain=True)
    predictions = running.subscriber(list(PAYLOADS))
    reader = bridge("mqtt", running.path, broker.address, "plant/+/shake").says("Reading")
    broker.publish("plant/csv/shake", "1,2,3", "{oops", '{"samples": [[1], [2, 3]]}', b"\xff\xfe")
    broker.publish("plant/ /shake", "1,2")
    for name, payloads in PAYLOADS.items():
        broker.publish(f"plant/{name}/shake", *payloads)
    assert {prediction.sensor for prediction in take(predictions, len(PAYLOADS))} == set(PAYLOADS)
    assert reader.stop().count("Skipped") == 5
    rows = running.export("samples")
    for name in PAYLOADS:
        values = [(float(row["x"]), float(row["y"])) for row in rows if row["sensor"] == name]
        assert values == [(n, -n) for n in NUMBERS], name
    assert [float(row["time"]) for row in rows if row["sensor"] == "batch"] == [n / RATE for n in NUMBERS]


def test_it_outlives_the_broker_and_with_a_client_id_misses_nothing(running, bridge, broker):
    words = "mqtt", running.path, broker.address, "lone", "--client-id", "bridge-1"
    predictions, payloads = running.subscriber(["lone"]), PAYLOADS["objects"]
    reader = bridge(*words).says("Waiting for")
    broker.start()
    reader.says("Reading")
    broker.stop()
    broker.start()
    reader.says("Reading", times=2)
    broker.publish("lone", *payloads[:16], "end")
    reader.says("'end'").stop()
    broker.publish("lone", *payloads[16:])
    bridge(*words)
    take(predictions, 1)
    assert stored(running, "lone")[:, 1].tolist() == list(NUMBERS)


def test_a_login_over_tls(running, bridge, broker):
    key, certificate, passwords = (broker.folder / name for name in ("key", "certificate", "passwords"))
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "ada", "sesame"], check=True)
    broker.start(f"keyfile {key}\ncertfile {certificate}\npassword_file {passwords}")
    words = "mqtt", running.path, f"mqtts://ada@{broker.address}", "secret"
    trust = "--ca-file", certificate
    bridge(*words, SIGSTREAM_MQTT_PASSWORD="sesame").says("--ca-file").stop()
    assert "refused the login" in bridge(*words, *trust, SIGSTREAM_MQTT_PASSWORD="barley").ends(2)
    predictions = running.subscriber(["secret"])
    bridge(*words, *trust, SIGSTREAM_MQTT_PASSWORD="sesame").says("Reading")
    login = {"username": "ada", "password": "sesame"}
    broker.publish("secret", *PAYLOADS["block"], auth=login, tls={"ca_certs": str(certificate)})
    assert take(predictions, 1)[0].start == 5.0


@pytest.mark.parametrize(
    ("address", "topic", "cause"),
    [("http://{}", "a", "HOST:PORT"), ("ada:sesame@{}", "a", "SIGSTREAM_MQTT"), ("{}", "a/#/b", "malformed")],
)
def test_a_mistake_is_named(running, bridge, broker, address, topic, cause):
    said = bridge("mqtt", running.path, address.format(broker.start().address), topic).ends(2)
    assert cause in said and "sesame" not in said
