"""Each input tells apart the kind of classes that it is meant for."""

import numpy as np
import pytest
from pytest import approx

from stream import InputError, WindowClassifier
from stream.classifier import open_model
from stream.models.settings import INPUTS, ModelSettings
from stream.predictor import StreamScorer
from stream.process.fuzzy import fit_fuzzy
from stream.process.inputs import fit_input
from stream.signal.pieces import Run
from stream.signal.settings import SignalSettings
from stream.signal.windows import windows_of
from tests.models.helpers import tones

TIME = np.linspace(0, 1, 64)
OTHERS = [name for name in INPUTS if name != "bank"]


def aligned_events(noise, targets, rng):
    return noise + np.exp(-np.square((TIME - 0.4 - 0.15 * targets[:, None, None]) / 0.1))


def chirps(noise, targets, rng):
    """Rising or falling, over the same frequencies."""
    time = np.where(targets[:, None, None], TIME, 1 - TIME)
    return noise + np.sin(80 * time**2 + rng.uniform(0, 7, (len(targets), 1, 1)))


def active_rows(noise, targets, rng):
    return noise * np.where(np.arange(4)[:, None] // 2 == targets[:, None, None], 3, 1)


def early_or_late_dropouts(noise, targets, rng):
    noise[np.arange(len(targets)), 0, 48 * targets + rng.integers(0, 16, len(targets))] -= 3
    noise[:, 0, 28:36] -= 3
    return noise


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        *((name, aligned_events) for name in ("raw", "basis", "basis:fourier", "basis:legendre")),
        ("time-frequency", chirps),
        ("grid:2x2", active_rows),
        ("fuzzy", early_or_late_dropouts),
    ],
)
def test_an_input_solves_its_own_problem(name, problem):
    rng, targets = np.random.default_rng(0), np.arange(400) % 2
    windows = problem(0.3 * rng.standard_normal((400, 4, 64)), targets, rng)
    model = WindowClassifier(inputs=[name], options={"nodes": 32}).fit(windows[:300], targets[:300])
    assert model.score(windows[300:], targets[300:]) >= 0.95


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("samples", [1, 8, 301])
def test_every_feature_is_finite_and_named(name, samples):
    windows = tones(6, channels=3, samples=samples)[0]
    windows[:, 0] = 7
    source = fit_input(name, windows)
    windows[0, 1, 0] = 1e30
    with np.errstate(over="ignore"):
        features = source.features(windows)
    described = source.describe(("a", "b", "c"), 50.0)
    assert features.shape == (6, len({feature.name for feature in described}))
    assert np.isfinite(features).all()
    assert {channel for feature in described for channel in feature.channels} == {"a", "b", "c"}
    np.testing.assert_allclose(source.features(windows[3:4]), features[3:4], atol=1e-4)


def test_combined_inputs_stream_as_they_do_on_separate_windows():
    signal = SignalSettings(("a", "b"), 50.0, 48, 12)
    model = WindowClassifier("ppnn", ["bank", "basis", "time-frequency", "grid", "fuzzy"], signal=signal)
    predictor = model.fit(*tones(40)).predictor()
    samples = np.ascontiguousarray(tones(1, (0.8,), samples=48 + 9 * 12)[0][0].T)
    run = Run("pump", 0, 0, 0, samples, np.zeros(10))
    streamed = StreamScorer(signal).score(predictor, [run]).probabilities
    np.testing.assert_allclose(streamed, model.predict_proba(windows_of(run, signal), "pump"), atol=1e-3)


def test_the_time_frequency_input_names_the_right_frequency():
    noise = np.random.default_rng(0).standard_normal((20, 1, 200)).astype(np.float32)
    source, tone = (
        fit_input("time-frequency", noise),
        np.sin(2 * np.pi * 5 * np.arange(200) / 50, dtype=np.float32),
    )
    loudest = source.describe(["a"], 50.0)[source.features(tone[None, None]).argmax()]
    assert 1 / loudest.scale == approx(5, rel=0.2)


def test_fuzzy_features_of_a_step():
    source = fit_fuzzy(np.random.default_rng(0).uniform(0, 1, (200, 1, 18)).astype(np.float32))
    low, high = source.centres[0, [0, -1], 0]
    features = source.features(np.repeat([low, high], [12, 6])[None, None])[0]
    named = dict(zip((feature.name for feature in source.describe(["a"], None)), features, strict=True))
    assert named["a always very low early"] == approx(1)
    assert named["a ever very high early"] == approx(0, abs=1e-6)
    assert named["a ever very high midway"] == approx(0.5)  # the triangle's height where the step comes
    assert named["a ever very high late"] == approx(1)
    assert named["a time spent very high"] == approx(6 / 18)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"inputs": ("fuzy",)}, "Did you mean 'fuzzy'"),
        ({"inputs": ()}, "at least one"),
        ({"inputs": ("raw", "raw")}, "twice"),
        ({"inputs": ("grid:2",)}, "rows and columns"),
        ({"kind": "pnn"}, "Did you mean 'ppnn'"),
        ({"kind": "ppnn", "options": {"centers": 9}}, "Did you mean 'centres'"),
        ({"kind": "cloud", "options": {"rules": 0}}, "rules must be from 1"),
        ({"kind": "ppnn", "options": {"priors": {"a": 0}}}, "priors must be"),
    ],
)
def test_bad_settings_name_the_fix(settings, message):
    with pytest.raises(InputError, match=message):
        ModelSettings(**settings)


def test_a_process_net_reads_a_large_window_as_block_means():
    windows, targets = tones(12, (0.1, 0.3), channels=20, samples=1000)
    means = windows[:, :, :999].reshape(12, 20, 333, 3).mean(axis=3)
    np.testing.assert_allclose(
        fit_input("process", windows).features(windows), means.reshape(12, -1), atol=1e-6
    )
    model = WindowClassifier("process-net", ["raw"], options={"epochs": 2}).fit(windows, targets)
    assert model.predictor().network.layers.shape == (20, 333)


def test_a_grid_must_fit_the_channels():
    with pytest.raises(InputError, match="6 places, but there are 2 channels"):
        WindowClassifier(inputs=["grid:2x3"]).fit(*tones(4))


def test_a_wide_raw_window_makes_a_small_model_and_a_wider_one_is_refused(tmp_path):
    windows, targets = tones(600, channels=8, samples=1000)
    WindowClassifier(inputs=["raw"]).fit(windows, targets).save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 2 * windows.nbytes
    model, too_wide = WindowClassifier(inputs=["raw"]), np.zeros((1, 2, 40_000))
    for learn in model.fit, model.partial_fit:
        with pytest.raises(InputError, match="up to 65,536 values"):
            learn(too_wide, ["a"])
    with pytest.raises(InputError, match="these have 80,000"):
        open_model(SignalSettings(("a", "b"), 100.0, 40_000, 100), ModelSettings(inputs=("raw",)))
