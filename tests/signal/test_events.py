import pytest

from stream.signal.settings import SignalSettings
from tests.signal.feeding import EPOCH, RATE, chunks, even, feed, noise

EVENTS = SignalSettings(("x", "y"), RATE, window=50, hop=50, events=True, before=10)
SAMPLES = noise(2000)


@pytest.mark.parametrize("sent_before_mark", [0, 10, 11, 30])
def test_a_window_is_cut_around_each_marker_whichever_comes_first(sent_before_mark):
    sent = chunks(SAMPLES, even(2000), 20)
    marks = [EPOCH + 4.003, EPOCH + 4.1, EPOCH + 4.1]
    output = feed([*sent[:sent_before_mark], *marks, *sent[sent_before_mark:]], EVENTS)
    assert output.windows.tolist() == [SAMPLES[190:240].T.tolist(), SAMPLES[195:245].T.tolist()]
    assert not output.counts


def test_a_marker_may_follow_a_chunk_of_any_length():
    assert len(feed([*chunks(SAMPLES, even(2000), 2000), EPOCH + 1], EVENTS).starts) == 1


def test_markers_with_no_whole_window_are_counted():
    times = even(2000)
    times[1000:] += 60
    marks = [EPOCH + seconds for seconds in (0.1, 19.9, 50, 80.1, 85)]
    output = feed([*marks, *chunks(SAMPLES, times, 20), EPOCH + 5], EVENTS)
    assert output.starts == pytest.approx([EPOCH + 84.8], abs=1e-6)
    assert output.counts == {"gaps": 1, "missed_events": 5}
