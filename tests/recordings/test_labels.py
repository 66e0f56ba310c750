"""Labels from a file of intervals, or from a name."""

import pytest

from stream.errors import InputError
from tests.recordings.helpers import EPOCH, LABELS, read, signal, table

CLEAN = "start,end,label\n0,1,walk\n1.4,2.4,run fast\n"
SAME = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title and blanks": "Session 3,,\n,,\n" + CLEAN + ",,\n\n",
    "reordered": "Activity,Note,Stop (s),Begin (s)\nwalk,,1,0\nrun fast,tired,2.4,1.4\n",
    "audacity": "0.000000\t1.000000\twalk\n1.400000\t2.400000\trun fast\n",
    "spaces": "0 1 walk\n1.4 2.4 run fast\n",
    "bids": "onset\tduration\ttrial_type\n0\t1\twalk\n1.4\t1\trun fast\n",
    "onsets": "start,label\n0,walk\n1,\n1.4,run fast\n",
    "milliseconds": "start_ms,end_ms,label\n0,1000,walk\n1400,2400,run fast\n",
    "samples": "start_sample,end_sample,label\n0,50,walk\n70,120,run fast\n",
    "later wins": "start,end,label\n0,9,run fast\n0,1.4,walk\n1,1.4,\n",
    "other files": "file,start,end,label\npump.csv,0,1,walk\nfan.csv,0,9,spin\npump,1.4,3,run fast\n",
    "other sensors": "sensor,start,end,label\npump,0,1,walk\nfan,0,9,spin\npump,1.4,3,run fast\n",
}
DAYS = [45365 + (36000 + seconds) / 86400 for seconds in (0, 1, 1.4, 2.4)]
DATED = {
    "epoch": f"start,end,label\n{EPOCH},{EPOCH + 1},walk\n{EPOCH + 1.4},,run fast\n",
    "date-times": "from,to,label\n14/03/24 10:00,14/03/24 10:00:01,walk\n14/03/2024 10:00:01.4,,run fast\n",
    "zones": "start,end,label\n2024-03-14T11:00+01:00,2024-03-14T10:00:01Z,walk\n1.4,,run fast\n",
    "times of day": "start,end,label\n10:00,10:00:01,walk\n10:00:01.4,10:01,run fast\n",
    "spreadsheet days": "start,end,label\n{},{},walk\n{},{},run fast\n".format(*DAYS),
}


def labelled(folder, intervals, start=0):
    (folder / "pump.labels.csv").write_bytes(intervals.encode())
    return read(folder, table("time,ax,ay", "{t},{x},{y}", start), signal())


@pytest.mark.parametrize("start", [0, EPOCH])
@pytest.mark.parametrize("name", SAME)
def test_intervals_read_like_the_clean_file(tmp_path, name, start):
    assert labelled(tmp_path, SAME[name], start).labels == LABELS


@pytest.mark.parametrize("name", DATED)
def test_intervals_by_date(tmp_path, name):
    assert labelled(tmp_path, DATED[name], EPOCH).labels == LABELS


@pytest.mark.parametrize(
    ("start", "rows"),
    [
        (0, "0:00:00,0:00:01,walk\n0:01.4,0:02.4,run fast\n"),
        (86399.5, "23:59:59.5,00:00:00.5,walk\n00:00:00.9,00:00:09,run fast\n"),
    ],
    ids=["elapsed", "past midnight"],
)
def test_intervals_by_the_clock(tmp_path, start, rows):
    assert labelled(tmp_path, f"start,end,label\n{rows}", start).labels == LABELS


@pytest.mark.parametrize(
    ("intervals", "cause"),
    [
        ("start,end,label\n2,1,walk\n", "Line 2 ends before it starts"),
        ("start,end,label\nsoon,1,walk\n", "Line 2: 'soon' is no time"),
        ("start,end,label\n0,1,walk\nsoon,later,run\n", "Line 3: 'soon' is no time"),
        ("start,end,label\n0,#REF!,walk\n", "Line 2: '#REF!' is no time"),
        ("start,end,label\n0:00,0:30,walk\n", "hours or minutes"),
        ("start,end,label\n0,5,1,5,walk\n", "5 cells, not 3"),
        ("a,b\n0,1\n", "no columns called start and label"),
    ],
)
def test_refusals_name_the_label_file_and_the_cause(tmp_path, intervals, cause):
    with pytest.raises(InputError, match=rf"pump\.labels\.csv: .*{cause}"):
        labelled(tmp_path, intervals)


def test_intervals_that_miss_the_recording_are_pointed_out(tmp_path):
    assert "No labelled interval" in labelled(tmp_path, "start,end,label\n50,60,walk\n").remarks


def test_a_named_file_replaces_the_label_column(tmp_path):
    (tmp_path / "pump_events.tsv").write_text("0\t9\tidle\n")
    assert set(read(tmp_path, table(), label_file=str(tmp_path / "{stem}_events.tsv")).labels) == {"idle"}


@pytest.mark.parametrize(
    ("name", "settings", "label"),
    [
        ("walk_01.csv", {"label_from": "file"}, "walk"),
        ("walk (2).csv", {"label_from": "file"}, "walk"),
        ("7_kim_0.csv", {"label_from": "file", "label_pattern": r"^(\d+)_"}, "7"),
        ("1.csv", {"label_from": "folder"}, "fault 2"),
    ],
)
def test_labels_from_names(tmp_path, name, settings, label):
    (tmp_path / "fault 2").mkdir()
    assert set(read(tmp_path / "fault 2", table(), name=name, **settings).labels) == {label}
