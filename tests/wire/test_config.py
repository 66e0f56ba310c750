"""Whatever a config holds, loading it gives the settings that it states or a clear error."""

import json
import math
import random

import pytest

from nodes.config import freeze_config, load_config, thaw_config
from stream import InputError, limits
from tests.wire.mutation import ODD_VALUES, spoil_bytes, spoil_values

GOOD = {
    "state_dir": "state",
    "workers": 2,
    "shards": 2,
    "signal": {
        "channels": ["x", "y"],
        "rate": 50.0,
        "window": "2s",
        "hop": 25,
        "max_gap": 3,
        "reorder": "100ms",
        "filters": [{"kind": "bandpass", "low": 1.0, "high": 9.0, "order": 2, "channels": ["x"]}],
    },
    "model": {"kind": "ppnn", "path": "start.model", "inputs": ["bank"], "seed": 1, "options": {}},
    "endpoints": {"ingest": "tcp://127.0.0.1:1", "http": "127.0.0.1:2", "shard_ports": 6000},
    "alerts": [{"name": "hot", "when": [{"channel": "x", "above": 70}, {"label": "worn"}], "over": "10s"}],
    "retention": {"age": "7d", "size": "1GB"},
    "labelling": {"requests_per_hour": 5},
    "security": {"keys": "keys"},
}
IN_TOML = [value for value in ODD_VALUES if value not in (None, [None]) and not isinstance(value, bytes)]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def document(table):
    return "".join(f"{json.dumps(key)} = {toml(value)}\n" for key, value in table.items()).encode()


def test_a_spoilt_config_is_refused_by_name_or_means_what_it_says(tmp_path):
    chance, path, frozen, taken = random.Random(0), tmp_path / "config.toml", tmp_path / "frozen", 0
    for attempt in range(500):
        table = spoil_values(chance, GOOD, IN_TOML) if attempt % 4 else None
        path.write_bytes(document(table) if table else spoil_bytes(chance, document(GOOD)))
        try:
            config = load_config(path)
        except InputError as error:
            assert str(path) in str(error)
            continue
        taken += 1
        signal = config.signal
        assert 0 < signal.window * len(signal.channels) <= limits.WINDOW_VALUES
        assert signal.hop > 0 and 0 < signal.duration < math.inf
        if table:
            assert (list(signal.channels), signal.rate) == (
                table["signal"]["channels"],
                table["signal"]["rate"],
            )
            assert config.workers == table.get("workers", 1)
        freeze_config(config, frozen)  # as the supervisor hands it to the nodes
        assert thaw_config(frozen) == config
    assert 30 < taken < 300


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"signal": GOOD["signal"] | {"channels": list(map(str, range(limits.CHANNELS + 1)))}},
            "1 to 1024 channels",
        ),
        ({"signal": GOOD["signal"] | {"channels": ["x" * (limits.NAME_LENGTH + 1)]}}, "1 to 200 printable"),
        ({"signal": GOOD["signal"] | {"window": limits.WINDOW_VALUES}}, "signal.window must be"),
        ({"workers": limits.WORKERS + 1}, "workers must be"),
        ({"shards": limits.SHARDS + 1}, "shards must be"),
        ({"retension": {}}, "Did you mean 'retention'"),
    ],
)
def test_a_config_past_a_limit_is_refused(tmp_path, change, words):
    (tmp_path / "config.toml").write_bytes(document(GOOD | change))
    with pytest.raises(InputError, match=words):
        load_config(tmp_path / "config.toml")
