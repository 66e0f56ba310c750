"""Promise 6: state of every format goes on working."""

import shutil

import pytest

from nodes.storage.prepare import FORMAT
from tests.fixtures.state_maker import PIECE, SETTINGS, archive, send_piece
from tests.pipeline import LONG, verdict, windows_in
from tests.promises.helpers import window_numbers


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_state_carries_on_from_where_it_stopped(pipeline, version):
    running = pipeline(start=False, **SETTINGS)
    shutil.unpack_archive(archive(version), running.folder)
    with running.start().publisher("pump", spool=running.folder / "spool") as pump:
        send_piece(pump, 3)
    status, count = running.settle(), windows_in(4 * PIECE)
    assert window_numbers(running.subscriber(["pump"], after="start"), count) == list(range(count))
    assert status["windows_predicted"] == status["windows_learnt"] == 2 * windows_in(LONG) + count
    assert (status["notices"], status["messages_rejected"]) == ([], 1)
    assert [(alert["sensor"], alert["rule"]) for alert in status["alerts"]] == [("pump", "too fast")]
    assert verdict(running, "slow") == {"slow"}
    assert "is live" in running.model("rollback", 1).stderr
    assert verdict(running, "fast") == {"slwo"}
