"""Promise 8: the limits that no test could afford to reach through daemons."""

import msgpack
import pytest

from nodes.ingest.intake import Intake
from nodes.security.keys import EVERYTHING
from nodes.storage.history import History
from nodes.storage.prepare import prepare_state
from stream import InputError, WindowClassifier, limits


@pytest.fixture
def offer(pipeline):
    """Returns the reason for a refusal."""
    config = pipeline(start=False).config
    intake = Intake(config, None, History(prepare_state(config).path))
    return lambda now, **fields: intake.offer(msgpack.packb(fields), EVERYTHING, now)


def test_a_sensor_too_many_is_refused_until_another_has_gone_quiet(offer):
    assert not any(offer(0, sensor=str(number), samples=bytes(8)) for number in range(limits.SENSORS))
    assert "Over 100000 sensors" in offer(1, sensor="new", samples=bytes(8))
    assert not offer(1, sensor="0", samples=bytes(8))
    assert not offer(601, sensor="new", samples=bytes(8))


def test_a_class_too_many_is_refused(offer):
    assert not any(offer(0, sensor="s", label=number, start=0) for number in range(limits.CLASSES))
    assert "limit of 1000" in offer(0, sensor="s", label="new", start=0)
    assert not offer(0, sensor="s", label=0, start=0)


def test_a_model_file_too_large_is_refused(tmp_path, monkeypatch):
    WindowClassifier().save(tmp_path / "large.model")
    monkeypatch.setattr(limits, "MODEL_BYTES", (tmp_path / "large.model").stat().st_size // 2)
    with pytest.raises(InputError, match="over the limit"):
        WindowClassifier.load(tmp_path / "large.model")
