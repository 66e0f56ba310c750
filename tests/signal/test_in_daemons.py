"""The signal's rules, as a publisher meets them."""

import numpy as np
import pytest

from nodes.config import load_config
from tests.pipeline import RATE, WINDOW, take, tone, wait_for, windows_in


@pytest.mark.parametrize(("rate", "window", "samples"), [(93, "1s", 93), (100, "0.29s", 29)])
def test_a_duration_is_rounded_to_samples(tmp_path, rate, window, samples):
    path = tmp_path / "config.toml"
    path.write_text(f'[signal]\nchannels = ["x"]\nrate = {rate}\nwindow = "{window}"\nhop = 1')
    assert load_config(path).signal.window == samples


def test_faulty_sensors_side_by_side(pipeline):
    running = pipeline(trained=True)
    samples, numbers, count = tone("fast", 360), np.arange(360), windows_in(360)
    names = "even", "ahead", "bursts", "spoilt", "fused"
    predictions, publishers = running.subscriber(names), {name: running.publisher(name) for name in names[:4]}
    spoilt = samples.copy()
    spoilt[[50, 150, 250], 0] = np.nan, np.inf, 1e30
    for first in range(0, 360, 9):
        rows, start = slice(first, first + 9), first / RATE
        publishers["even"].send(samples[rows], start)
        publishers["ahead"].send(samples[rows], start + 600)
        publishers["bursts"].send(samples[rows], times=start + np.arange(9) * 1e-5)
        if first < 351:
            publishers["spoilt"].send(spoilt[rows], start)
            publishers["spoilt"].send(spoilt[rows], start)
    publishers["spoilt"].send(spoilt[352:], 352 / RATE)  # behind a hole, and then only a timeout frees it
    running.publisher("fused", channels=["x"]).send(samples[:, :1], 0.0)
    running.publisher("fused", channels=["y"], rate=RATE).send(samples[:, 1:], times=numbers / RATE)
    running.publisher("hasty").send(samples, times=numbers / RATE / 2)
    running.publisher("millis").send(samples, t0=1.7e12)

    heard = take(predictions, len(names) * count)
    shares = {
        name: np.array([one.probabilities["fast"] for one in heard if one.sensor == name]) for name in names
    }
    for name in ("ahead", "bursts", "fused"):
        assert shares[name] == pytest.approx(shares["even"], abs=1e-5)
    assert len(shares["spoilt"]) == count and (shares["spoilt"] > 0.5).all()

    def reported():
        sensors = {sensor["sensor"]: sensor for sensor in running.status()["sensors"]}
        return len(sensors) == 7 and "bridged" in sensors["spoilt"]["counts"] and sensors

    sensors = wait_for(reported)
    assert sensors["spoilt"]["counts"] == {"bad_values": 3, "duplicates": 351, "bridged": 1}
    assert "channel 'x'" in sensors["spoilt"]["problem"]
    assert "about 100 Hz" in sensors["hasty"]["problem"] and "milliseconds" in sensors["millis"]["problem"]
    assert not sensors["bursts"]["counts"] and sensors["bursts"]["problem"] is None

    wait_for(lambda: all(sensor["stale"] for sensor in running.status()["sensors"]))
    running.publisher("even").send(samples[:WINDOW], 100.0)
    assert take(predictions, 1)[0].start == 100.0
