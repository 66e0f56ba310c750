"""A model file gives the same model back, or a message that names the cause."""

from pathlib import Path

import numpy as np
import pytest

from stream import WindowClassifier
from stream.classifier import open_model
from stream.errors import InputError
from stream.models.file import MAGIC, write_model
from stream.models.settings import KINDS, ModelSettings
from stream.signal.settings import SignalSettings
from tests.model.signals import KNOWN, SAMPLES, accuracy, assert_same, labelled, lesson, trained

# Format 1: WindowClassifier(options={"nodes": 2}).fit(*labelled(np.random.default_rng(0), 2))
FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1.model"


def test_a_file_of_format_1_predicts_and_learns(rng):
    model = WindowClassifier.load(FIXTURE)
    assert accuracy(model, rng) > 0.9
    model.teach(*lesson(rng, "shriek", "a", 0, count=2))
    assert accuracy(model, rng, "a", names=(*KNOWN, "shriek")) > 0.9


@pytest.mark.parametrize(("kind", "count"), [*((kind, 30) for kind in KINDS), ("default", 200)])
def test_a_loaded_model_goes_on_exactly_as_the_saved_one(rng, tmp_path, kind, count):
    model, (X, _) = trained(rng, kind, count), labelled(rng, 5, noise=1.0)
    model.teach(*lesson(rng, "hum", "a", 0))
    model.save(tmp_path / "m")
    loaded = WindowClassifier.load(tmp_path / "m")
    for number, name in enumerate(("shriek", "roar", "hum"), 1):
        taught = lesson(rng, name, "a", 10 * number)
        model.predict(X)  # only one of them predicts in between
        model.teach(*taught)
        loaded.teach(*taught)
    assert_same(loaded, model, X)


def test_any_damage_is_refused(rng, tmp_path):
    whole, path = FIXTURE.read_bytes(), tmp_path / "m"
    for trial in range(300):
        at = int(len(whole) ** rng.random()) - 1  # as often in the header as in the arrays
        flipped = bytes([whole[at] ^ int(rng.integers(1, 256))])
        damaged = (whole[:at], whole[:at] + flipped + whole[at + 1 :], whole[:at] + flipped + whole[at:])
        path.write_bytes(damaged[trial % 3])
        with pytest.raises(InputError, match=r"empty|truncated|damaged|not a sigstream model|has format"):
            WindowClassifier.load(path)


def arrays_in(value):
    """Every (holder, field) under `value` that has an array."""
    for name, part in vars(value).items():
        if isinstance(part, np.ndarray) and not name.startswith("_"):
            yield value, name
        elif hasattr(part, "__dataclass_fields__") and name not in ("_predictor", "index"):
            yield from arrays_in(part)


def test_parts_that_do_not_fit_are_refused_or_harmless(rng, tmp_path):
    """These files have good checksums. The compiled loops check no bounds, so none may get as far."""
    model, (X, _), refused = WindowClassifier.load(FIXTURE).model_, labelled(rng, 2), 0
    for holder, name in list(arrays_in(model)):
        good = getattr(holder, name)
        for bad in (good[:-1], good[..., None], -good, good + 10**6, good.astype(np.int8)):
            vars(holder)[name] = bad
            write_model(tmp_path / "m", model)
            try:
                assert np.isfinite(WindowClassifier.load(tmp_path / "m").predict_proba(X)).all()
            except InputError:
                refused += 1
        vars(holder)[name] = good
    assert refused >= 25


def test_other_files_are_named(tmp_path):
    write_model(tmp_path / "list", [1, 2])
    (tmp_path / "newer").write_bytes(MAGIC + b"\2" + FIXTURE.read_bytes()[len(MAGIC) + 1 :])
    for name, cause in {"list": "holds a list", "newer": "has format 2", "absent": "No such file"}.items():
        with pytest.raises(InputError, match=cause):
            WindowClassifier.load(tmp_path / name)
    with pytest.raises(InputError, match="Cannot write"):
        WindowClassifier.load(FIXTURE).save(tmp_path / "absent" / "m")


def test_a_model_for_another_signal_is_refused(rng, tmp_path):
    signal, path = SignalSettings(("x", "y"), 50.0, window=SAMPLES, hop=8), tmp_path / "m"
    WindowClassifier(signal=signal).fit(*labelled(rng, 3)).save(path)
    assert open_model(signal, ModelSettings(path=str(path))).predictor().classes == KNOWN
    for other, cause in (
        (SignalSettings(("y", "x"), 50.0, window=SAMPLES, hop=8), "channels"),
        (SignalSettings(("x", "y"), 60.0, window=SAMPLES, hop=8), "rate 50"),
        (SignalSettings(("x", "y"), 50.0, window=64, hop=8), "window 48"),
    ):
        with pytest.raises(InputError, match=f"trained with {cause}"):
            open_model(other, ModelSettings(path=str(path)))
