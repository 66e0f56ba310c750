"""Promise 1: what was acknowledged survives any kill, and counts once. A short benchmarks/chaos.py."""

from contextlib import closing

from benchmarks.chaos import Chaos


def test_crashes_around_commits_and_random_kills_lose_and_repeat_nothing(tmp_path):
    with closing(Chaos(tmp_path, sensors=4, seed=3)) as chaos:
        chaos.crash_at_commits("streams blocks sensors lessons")
        chaos.repeat_messages()
        chaos.kill_at_random(4)
        chaos.kill_everything()
        assert chaos.audit() == {}
    assert len(chaos.crash_points) == 8 and chaos.traffic.labels
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_the_audit_catches_an_early_acknowledgement(tmp_path):
    with closing(Chaos(tmp_path, plant="early-ack", sensors=2, labelled=0)) as chaos:
        chaos.crash_at_commits("streams")
        faults = chaos.audit()
    assert faults["windows lost"] > 0 > faults["samples stored, less those sent"]


def test_the_audit_catches_a_missing_duplicate_check(tmp_path):
    with closing(Chaos(tmp_path, plant="no-duplicate-check", sensors=2, labelled=0)) as chaos:
        chaos.repeat_messages()
        assert chaos.audit()["samples stored, less those sent"] > 0
