"""One recording, saved in many ways, reads the same. Where a file is ambiguous, the message says so."""

import gzip

import numpy as np
import pytest

from stream.errors import InputError
from stream.recordings import text
from tests.recordings.helpers import COUNT, EPOCH, LABELS, RATE, VALUES, read, signal, table


def insert(content, line, at=30):
    lines = content.split("\n")
    return "\n".join([*lines[:at], line, *lines[at:]])


CLEAN = table()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "thousands": table(row='{t:.2f},{x},"{y:,}",{label}'),
    "thousands points": table("time;ax;ay;label", "{t};{x};{y:_};{label}")
    .replace(".", ",")
    .replace("_", "."),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted": table('"time","ax","ay","label"', '"{t}","{x}","{y}","{label}"'),
    "quoted after spaces": table(row='{t}, {x}, {y}, "{label}"'),
    "aligned": table("  time     ax    ay label", '{t:6.2f} {x:10} {y:12}  "{label}" '),
    "exponents": table(row="{t:E},{x:.9E},{y:.9e},{label}"),
    "minus signs": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "comments": "# logger 2.1\n% made 2024-03-14, 10:00\n\n" + insert(CLEAN, "# battery 80%"),
    "commented header": "# " + CLEAN,
    "title": "Pump test 7\nOperator:,Kim\nDate:,2024-03-14\nOffsets,0.1,0.2,0.3\n,,,\n" + CLEAN,
    "settings block": "gain,range,bits,unit\n2,16,12,g\n\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "units in names": table("Time (s),AX [g],Ay (mV),Label"),
    "units row": table("time,ax,ay,label\ns,m/s2,mV,"),
    "group row": table(",imu,imu,\ntime,ax,ay,label"),
    "reordered": table("label,ay,time,ax", "{label},{y},{t},{x}"),
    "extra columns": table("time,battery,ax,ay,note,label", "{t},3.7,{x},{y},fine,{label}"),
    "index": table(",time,ax,ay,label", "{n},{t},{x},{y},{label}"),
    "empty rows": insert(insert(CLEAN, ""), ",,,", 60) + "   \n,,,\n\n",
    "empty columns": table("time,,ax,ay,label,", "{t},,{x},{y},{label},"),
    "trailing delimiter": table(row="{t},{x},{y},{label},"),
    "labels left off": CLEAN.replace(",\n", "\n"),
    "padded labels": table(row="{t},{x},{y}, {label} "),
    "header again": insert(CLEAN, "time,ax,ay,label"),
    "cut off": CLEAN + "2.40,0.1",
    "cut in a number": CLEAN + "2.40,0.1,-",
    "totals": CLEAN + "Total,1.5,2.5,\n",
    "milliseconds by name": table("time_ms,ax,ay,label", "{ms},{x},{y},{label}"),
    "milliseconds by rate": table("timestamp,ax,ay,label", "{ms},{x},{y},{label}"),
}


@pytest.mark.parametrize("name", SAME)
def test_reads_like_the_clean_file(tmp_path, name):
    found = read(tmp_path, SAME[name], signal())
    np.testing.assert_array_equal(found.samples, VALUES.astype(np.float32))
    np.testing.assert_allclose(found.times, np.arange(COUNT) / RATE, atol=1e-9)
    assert found.labels == LABELS
    assert found.recording.rate == RATE


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        ("time", "{t}"),
        ("timestamp", "{ms}"),
        ("ts", "{ms}000"),
        ("time", "{ms}000000"),
        ("time", "{at:%Y-%m-%d %H:%M:%S.%f}"),
        ("time", "{at:%Y-%m-%dT%H:%M:%S.%f}123Z"),
        ("when", "{at:%Y-%m-%dT12:%M:%S.%f}+02:00"),
        ("time", "{at:%Y/%m/%d 05:%M:%S.%f} -0500"),
        ("time", "{at:%d/%m/%Y %H:%M:%S.%f}"),
        ("time", "{at:%m/%d/%y %I:%M:%S.%f %p}"),
        ("time", '"{at:%d.%m.%Y %H:%M:%S,%f}"'),
        ("time", "{at:%d %b %Y %H:%M:%S.%f}"),
        ("Date,Time", "{at:%d.%m.%Y,%H:%M:%S.%f}"),
        ("datetime,epoch_ms", "{at:%Y-%m-%d %H:%M:%S},{ms}"),
        ("Sample Index,clock,Timestamp", "{n},{at:%H:%M:%S.%f},{ms}"),
    ],
)
def test_stamps_of_every_kind_give_the_time_and_never_a_channel(tmp_path, header, stamp):
    found = read(tmp_path, table(f"ax,ay,{header}", "{x},{y}," + stamp, EPOCH))
    assert (found.recording.channels, found.recording.rate) == (("ax", "ay"), RATE)
    np.testing.assert_allclose(found.times - EPOCH, np.arange(COUNT) / RATE, atol=1e-6)


@pytest.mark.parametrize(
    ("header", "row", "stamped"),
    [
        ("", "{x},{y}", False),
        ("", "{x} {y}", False),
        ("", "{t},{x},{y}", True),
        ("", "{n}\t{x}\t{y}", False),
        ("", "{x},{y},{at:%Y-%m-%d %H:%M:%S.%f}", True),
        ("", "{at:%Y-%m-%d %H:%M:%S.%f} {x} {y}", True),
        ("time ax ay", "{at:%Y-%m-%d %H:%M:%S.%f} {x} {y}", True),
        ("Time (s)  Acc X (g)  Acc Y (g)", "{t}  {x}  {y}", True),
        ("# t ax ay", "{t:.18e} {x:.18e} {y:.18e}", True),
        ("0,1", "{x},{y}", False),
        (",0,1", "{n},{x},{y}", False),
        ("time,10,20", "{t},{x},{y}", True),
        ("sample,ax,ay", "{n},{x},{y}", False),
        ("subject,ax,ay", "7,{x},{y}", False),
        ("t,T,count", "{t},{x},{y}", True),
        ("millis,rise time,state", "{ms},{x},{y}", True),
    ],
)
def test_only_the_signals_become_channels(tmp_path, header, row, stamped):
    found = read(tmp_path, table(header, row))
    np.testing.assert_array_equal(found.samples, VALUES.astype(np.float32))
    assert found.recording.rate == (RATE if stamped else None)


def test_a_steady_ramp_with_another_name_is_pointed_out(tmp_path):
    found = read(tmp_path, table("aika,ax", "{t},{x}"))
    assert "--time-column 'aika'" in found.remarks


def test_one_column_with_decimal_commas(tmp_path):
    found = read(tmp_path, table("ax", "{x}").replace(".", ","))
    np.testing.assert_array_equal(found.samples[:, 0], VALUES[:, 0].astype(np.float32))


def test_a_rate_stated_above_the_table_stamps_the_rows(tmp_path):
    found = read(tmp_path, "%Sample Rate = 250 Hz\n" + table("ax,ay", "{x},{y}"), signal())
    assert (found.recording.rate, found.recording.declared, found.times[25]) == (250, True, 0.1)


def test_times_of_day_go_on_past_midnight(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 300)
    monkeypatch.setattr("stream.recordings.table._LEAST_ROWS", 10)
    found = read(tmp_path, table(row="{at:%H:%M:%S.%f},{x},{y},{label}", start=86399))
    np.testing.assert_allclose(found.times, 86399 + np.arange(COUNT) / RATE)


def test_whole_numbers_name_one_class_however_they_are_written(tmp_path):
    assert read(tmp_path, "time,ax,label\n0,.5,1\n1,.5,1.0\n2,.5,\n3,.5,NaN\n").labels == [
        "1",
        "1",
        None,
        None,
    ]


def test_missing_values_stay_in_place_as_nan(tmp_path):
    found = read(tmp_path, "ax,ay\nnan,nan\n1,\n,\n#DIV/0!,2\n3, n/a\n1e99,4\n")
    expected = [[np.nan, np.nan], [1, np.nan], [np.nan, 2], [3, np.nan], [np.inf, 4]]
    np.testing.assert_array_equal(found.samples, expected)


@pytest.mark.parametrize("size", [1, 200, 2**20])
@pytest.mark.parametrize("line", ["0.57,about 1,2,walk", "0.57,1", "0.57,1,2,walk,3", '0.57,"1,2,walk'])
def test_a_damaged_line_is_named_and_costs_only_itself(tmp_path, monkeypatch, size, line):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", size)
    found = read(tmp_path, insert(CLEAN, line))
    assert found.labels == LABELS
    assert "Skipped 1 row" in found.remarks
    assert "line 31" in found.remarks


def test_stray_quotes_swallow_no_lines(tmp_path):
    found = read(tmp_path, CLEAN.replace(",walk", ',"walk', 1).replace(",run fast", ',run fast"', 1))
    assert len(found.times) == COUNT


def test_labels_that_look_alike_are_pointed_out(tmp_path):
    assert "'Walk.', 'walk'" in read(tmp_path, CLEAN.replace("walk", "Walk.", 1)).remarks


def test_compressed_text(tmp_path):
    assert read(tmp_path, gzip.compress(CLEAN.encode()), name="pump.csv.gz").labels == LABELS


@pytest.mark.parametrize(
    ("content", "flag", "settings"),
    [
        (table(row="{at:01/02/%Y %H:%M:%S.%f},{x},{y},"), "--date-order", {"date_order": "dmy"}),
        (table("timestamp,ax,ay", "{ms},{x},{y}"), "--time-unit", {"time_unit": "ms"}),
        (table("t;ax", "{ms};1,234").replace("t;", "ms;"), "--decimal", {"decimal": "comma"}),
        (table("time,ax (°)", "{t},{x}").encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (
            "time,ax\n" + "".join(f"{45365.5 + n / RATE / 86400!r},1\n" for n in range(COUNT)),
            "--time-unit days",
            {"time_unit": "days"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("--") else "",
)
def test_a_doubt_names_the_option_that_settles_it(tmp_path, content, flag, settings):
    with pytest.raises(InputError, match=flag):
        read(tmp_path, content)
    found = read(tmp_path, content, **settings)
    assert (len(found.times), found.recording.rate) == (COUNT, RATE)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("time,ax,ay\n", "no rows of numbers"),
        (table("time,ax,az,label"), "no column for the channels 'ay'"),
        (table("time,ax (g),ax (mg),ay", "{t},{x},{x},{y}"), "may mean any of"),
        (table("time,ax,ay", "{t},{x},{y}").replace(".", ","), "decimal commas"),
        (table(row="{t},{x},{y} mV,{label}"), "not numbers"),
        (table(row="{n}.5,{x},{y},{label}"), "rate of 1 samples a second"),
        (table(row="-{t},{x},{y},{label}"), "newest rows come first"),
        (table(row="soon,{x},{y},{label}"), "no time"),
        (CLEAN + "2.4,(1.5),2,walk\n" * 10, "damaged too"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"pump\.csv: .*{cause}"):
        read(tmp_path, content, signal())


def test_a_channel_in_another_unit_is_not_taken(tmp_path):
    with pytest.raises(InputError, match="no column"):
        read(tmp_path, table("time,ax (g)", "{t},{x}"), signal(channels=("ax (m/s2)",)))


def test_columns_map_other_names_onto_the_config(tmp_path):
    found = read(tmp_path, table("time,a,b,label"), signal(), columns=("b", "2"))
    np.testing.assert_array_equal(found.samples, VALUES[:, ::-1].astype(np.float32))


def test_another_rate_is_resampled_on_request(tmp_path):
    recording = read(tmp_path, CLEAN, signal(rate=25.0), resample=True).recording
    assert (recording.rate, recording.declared) == (RATE, True)
