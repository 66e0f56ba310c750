from tests.pipeline import LONG, RATE, WINDOW, show, take, teach, tone, windows_in

SETTABLE_CLOCK = """
import pathlib, time

stepped = pathlib.Path(__file__).with_name("stepped")
time.time = lambda true=time.time: true() - 3600 * stepped.exists()
"""


def test_a_step_back_of_the_machines_clock_stops_no_timeout_and_repeats_no_prediction(pipeline, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SETTABLE_CLOCK)
    running = pipeline(env={"PYTHONPATH": str(tmp_path)})
    subscriber, publisher = running.subscriber(), running.publisher()
    show(publisher, "slow", 0)
    take(subscriber, windows_in(LONG))
    (tmp_path / "stepped").touch()
    # Samples after a hole are held, and with none to follow them only the passing of time lets them go.
    publisher.send(tone("slow", WINDOW), t0=LONG / RATE + 1)
    take(subscriber, 1)
    newcomer = running.subscriber()
    show(publisher, "slow", 100)
    assert take(newcomer, 1)[0].start == 100


def test_a_rollback_after_a_step_back_keeps_the_labels_of_its_version(pipeline, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SETTABLE_CLOCK)
    running = pipeline(trained=True, env={"PYTHONPATH": str(tmp_path)})
    teach(running, "slow", "slow", 0)
    (tmp_path / "stepped").touch()
    teach(running, "shrill", "shrill", 100)
    teach(running, "shrill", "oops", 200)
    running.model("rollback")
    learnt = running.settle()["windows_learnt"]
    running.command("label", "pump", "shrill", "--start", 100, "--end", 108)  # which it has already
    assert running.settle()["windows_learnt"] == learnt
