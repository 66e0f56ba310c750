"""Live lines, however the bytes are split."""

import numpy as np
import pytest

from stream.recordings.lines import LineParser
from stream.recordings.live import LinePlayer
from stream.recordings.replay import Span
from stream.recordings.settings import MaybeUnlabelled, RecordingSettings
from tests.recordings.helpers import COUNT, EPOCH, LABELS, RATE, VALUES, signal, table

# The text, and whether it has times and labels.
FORMS = {
    "bare": (table("", "{x},{y}"), False, False),
    "spaces": (table("", " {x}  {y} "), False, False),
    "decimal commas": (table("", "{x};{y}").replace(".", ","), False, False),
    "returns": (table("", "{x}\t{y}").replace("\n", "\r"), False, False),
    "pairs": (table("", "ay:{y} ax:{x}"), False, False),
    "json lists": (table("", "[{x}, {y}]"), False, False),
    "json": (
        table("", '{{"ts": {ms}, "imu": {{"ax": {x}, "ay": {y}}}, "label": "{label}"}}', EPOCH),
        True,
        True,
    ),
    "bare stamps": (table("", "{ms},{x},{y}", EPOCH), True, False),
    "header": ("\ufeff# é\r\n" + table(start=EPOCH).replace("\n", "\r\n").rstrip(), True, True),
    "units row": (table("time,ax,ay,label\ns,g,g,", start=EPOCH), True, True),
    "dates": (table("Label;AY (g);ax;time", "{label};{y};{x};{at:%d.%m.%Y %H:%M:%S.%f}", EPOCH), True, True),
}


def parse(content, size=2**20, **settings):
    parser, data = LineParser(["ax", "ay"], RecordingSettings(**settings)), content.encode()
    parts = [part for at in range(0, len(data), size) for part in parser.feed(data[at : at + size])]
    return parser, parts + parser.finish()


@pytest.mark.parametrize("size", [1, 97, 2**20])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_samples(name, size):
    content, timed, labelled = FORMS[name]
    _, parts = parse(content, size)
    np.testing.assert_array_equal(np.concatenate([part.samples for part in parts]), VALUES.astype(np.float32))
    assert {(part.times is not None, part.labels is not None) for part in parts} == {(timed, labelled)}
    if timed:
        times = np.concatenate([part.times for part in parts])
        np.testing.assert_allclose(times - EPOCH, np.arange(COUNT) / RATE, atol=1e-6)
    if labelled:
        assert [label for part in parts for label in part.labels.tolist()] == LABELS


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,x2", "1 values|not a number"),
        ("1,2,3", "3 values"),
        ("ax:1", "only 'ax'"),
        ('{"ay": 1}', "only 'ay'"),
        ("{oops", "not valid JSON"),
        ("1" * 2**21, "over"),
    ],
    ids=lambda value: value[:10],
)
def test_a_bad_line_is_named_and_costs_only_itself(line, cause):
    parser, _ = parse(f"1,2\n{line}\n" + "3,4\n" * 100)
    assert (parser.good, parser.bad) == (101, 1)
    (complaint,) = parser.complaints()
    assert "line 2" in complaint
    assert any(part in complaint for part in cause.split("|"))


def test_a_flood_of_bad_lines_is_summed_up():
    parser, _ = parse("1,2,3\n" * 1000)
    assert (parser.bad, len(parser.complaints())) == (1000, 12)


def test_rows_below_a_header_of_other_channels_are_not_taken():
    parser, parts = parse("gx,gy\n1,2\n")
    assert not parts
    assert "No column is called 'ax'" in parser.complaints()[0]


def test_new_lines_need_not_have_the_label_column():
    parser = LineParser(["ax", "ay"], MaybeUnlabelled(label_column="task"))
    parts = parser.feed(b'{"ax": 1, "ay": 2}\n{"ax": 1, "ay": 2, "task": "walk"}\n')
    assert [part.labels and part.labels.tolist() for part in parts] == [None, ["walk"]]


def test_options_place_the_time_in_bare_lines():
    _, (part,) = parse("1000,1,2\n1020,3,4\n", time_column="1", time_unit="ms")
    assert (part.times.tolist(), part.samples.tolist()) == ([1, 1.02], [[1, 2], [3, 4]])


@pytest.mark.parametrize(("step", "said"), [(0.02, 0), (20, 1)])
def test_stamps_in_another_unit_are_pointed_out_once(step, said):
    player, complaints = LinePlayer(signal(), "pump", None), []
    for part in parse("time,ax,ay\n" + "".join(f"{n * step},1,2\n" for n in range(500)), 100)[1]:
        list(player.play([part], 0.0))
        complaints += player.complaints()
    assert ["--time-unit" in complaint for complaint in complaints] == [True] * said


def test_a_long_label_comes_in_parts_and_the_first_holds_a_window():
    player = LinePlayer(signal(window=100), "pump", None, rows=5)
    _, parts = parse("time,ax,ay,label\n" + "".join(f"{n / 50},1,2,{'ab'[n // 250]}\n" for n in range(500)))
    spans = [event for event in [*player.play(parts, 0.0), *player.finish()] if isinstance(event, Span)]
    for label in "ab":
        first, *rest = (span.end - span.start for span in spans if span.label == label)
        assert first > 1.98 and max(rest) < 1.2 and first + sum(rest) == pytest.approx(5)


def test_finish_ends_one_message_and_leaves_room_for_the_next():
    parser = LineParser(["ax", "ay"])
    for message in (b"1,2", b"3,4\r", b"5,6\r\n"):
        assert len(parser.feed(message) + parser.finish()) == 1
