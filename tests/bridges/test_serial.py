import threading

import pytest

from tests.bridges.rigs import Device, labels_of, stored
from tests.pipeline import HOP, RATE, WINDOW, take


def lines(numbers, form="{n},{m}\r\n"):
    return "".join(form.format(n=n, m=-n, time=n / RATE) for n in numbers)


def test_it_waits_for_the_device_and_outlives_unplugging(running, bridge, tmp_path):
    device, predictions = Device(tmp_path / "ttyUSB7"), running.subscriber(["ttyUSB7"])
    reader = bridge("serial", running.path, device.path).says("Waiting for")
    device.plug_in()
    reader.says("Reading")
    form = "{time},{m},{n},walk\r\n"
    device.print("Booting...\r\ntime,y,x,label\r\n" + lines(range(WINDOW), form) + "0.64,-32,3")
    take(predictions, 1)
    device.unplug()
    device.plug_in()
    reader.says("Reading", times=2)
    device.print(lines(range(WINDOW, WINDOW + HOP), form))
    take(predictions, 1)
    assert "Skipped line 1, 'Booting...'" in reader.stop() and "Sent 48 samples." in reader.said
    assert stored(running, "ttyUSB7").tolist() == [[n / RATE, n, -n] for n in range(48)]
    running.settle()
    assert set(labels_of(running, "ttyUSB7")) == {"walk"}
    device.unplug()


def test_a_line_that_it_joins_midway_is_left_out(running, bridge, tmp_path):
    device, done = Device(tmp_path / "tty").plug_in(), threading.Event()

    def chatter():  # each write ends within a number
        while not done.wait(0.005):
            device.print("45,678\n123")

    predictions, talker = running.subscriber(["midway"]), threading.Thread(target=chatter)
    talker.start()
    try:
        reader = bridge("serial", running.path, device.path, "--sensor", "midway")
        take(predictions, 1)
    finally:
        done.set()
        talker.join()
    reader.stop()
    assert set(stored(running, "midway")[:, 1]) == {12345}
    device.unplug()


def test_samples_wait_in_a_spool_for_a_pipeline_that_is_down(pipeline, bridge, tmp_path):
    later, device = pipeline(start=False), Device(tmp_path / "tty").plug_in()
    words = "serial", later.path, device.path, "--spool", tmp_path / "spool"
    first = bridge(*words).says("No pipeline answers").says("Reading")
    device.print(lines(range(20)) + "end\n")
    first.says("'end'").process.kill()
    first.process.wait()
    predictions = later.start().subscriber()
    bridge(*words).says("Reading")
    device.print(lines(range(20, WINDOW)))
    take(predictions, 1)
    assert stored(later, "tty")[:, 1].tolist() == list(range(WINDOW))
    device.unplug()


@pytest.mark.parametrize(
    ("words", "cause"), [(["--baud", "-1"], "--baud -1"), (["--channels", "xx"], "Did you mean 'x'?")]
)
def test_a_mistake_is_named(running, bridge, tmp_path, words, cause):
    assert cause in bridge("serial", running.path, tmp_path / "tty", *words).ends(2)
