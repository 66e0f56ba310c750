"""Each format gives back what its own library wrote."""

import sys

import numpy as np
import pyarrow as pa
import pyedflib
import pytest
import soundfile
import wfdb
from pyarrow import parquet

from stream.errors import InputError
from stream.recordings import formats
from stream.recordings.settings import RecordingSettings
from tests.recordings.helpers import COUNT, EPOCH, LABELS, RATE, VALUES, read, read_path, signal, table

SAMPLES, TIMES = VALUES.astype(np.float32), np.arange(COUNT) / RATE
NAMES = [label or "" for label in LABELS]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that every file here takes several."""
    for module in ("audio", "ndarrays", "parquet", "physio"):
        monkeypatch.setattr(f"stream.recordings.{module}.BLOCK_VALUES", 22)
    monkeypatch.setattr("stream.recordings.table._LEAST_ROWS", 40)


@pytest.mark.parametrize(
    "stamps",
    [
        pa.array(EPOCH + TIMES),
        pa.array(EPOCH * 1000 + 20 * np.arange(COUNT)),
        pa.array(EPOCH * 1000 + 20 * np.arange(COUNT), pa.timestamp("ms", "Europe/Oslo")),
    ],
    ids=["seconds", "milliseconds", "date-times"],
)
def test_parquet(tmp_path, stamps):
    columns = {"label": pa.array(LABELS).dictionary_encode(), "ay": VALUES[:, 1], "ax": SAMPLES[:, 0]}
    columns |= {"time": stamps, "__index_level_0__": np.arange(COUNT), "tags": [[1]] * COUNT}
    parquet.write_table(pa.table(columns), tmp_path / "a.parquet", row_group_size=50)
    assert read_path(tmp_path / "a.parquet").recording.channels == ("ay", "ax")
    found = read_path(tmp_path / "a.parquet", signal())
    np.testing.assert_array_equal(found.samples, SAMPLES)
    np.testing.assert_allclose(found.times - EPOCH, TIMES, atol=1e-6)
    assert found.labels == LABELS


def test_parquet_nulls_and_whole_numbers(tmp_path):
    columns = {"ax": pa.array([3, None, -2], pa.int16()), "on": [True, False, None], "label": [1, None, 2]}
    parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    found = read_path(tmp_path / "a.parquet")
    np.testing.assert_array_equal(found.samples, [[3, 1], [np.nan, 0], [-2, np.nan]])
    assert found.labels == ["1", None, "2"]


ARRAYS = {
    "rows": VALUES,
    "turned": VALUES.T,
    "column-major": np.asfortranarray(SAMPLES),
    "big-endian": VALUES.astype(">f8"),
    "with time": np.column_stack([TIMES, VALUES]),
    "fields": np.rec.fromarrays([VALUES[:, 1], TIMES, VALUES[:, 0]], names="ay,time,ax"),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_npy(tmp_path, name):
    np.save(tmp_path / "a.npy", ARRAYS[name])
    found = read_path(tmp_path / "a.npy", signal())
    np.testing.assert_array_equal(found.samples, SAMPLES)
    np.testing.assert_allclose(found.times, TIMES)


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": VALUES, "y": NAMES, "fs": RATE},
        {"ax": VALUES[:, 0], "ay": VALUES[:, 1], "time": TIMES, "label": NAMES},
        {
            "data": VALUES[:, ::-1],
            "channels": ["ay", "ax"],
            "t": TIMES,
            "y": [0] * 50 + [-1] * 20 + [1] * 50,
            "classes": ["walk", "run fast"],
        },
    ],
    ids=["x and y", "a column an array", "class numbers"],
)
def test_npz(tmp_path, arrays):
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    found = read_path(tmp_path / "a.npz", signal())
    np.testing.assert_array_equal(found.samples, SAMPLES)
    assert (found.labels, found.recording.rate) == (LABELS, RATE)


def test_an_array_of_series(tmp_path):
    np.savez(tmp_path / "a.npz", X=VALUES.reshape(3, 40, 2).transpose(0, 2, 1), y=[7, 8, 7])
    found = read_path(tmp_path / "a.npz", signal())
    np.testing.assert_array_equal(found.samples, SAMPLES)
    assert found.labels == ["7"] * 40 + ["8"] * 40 + ["7"] * 40
    assert np.flatnonzero(np.diff(found.times) > 1).tolist() == [39, 79]


def test_pickled_arrays_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="Python objects"):
        read_path(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("name", "coding", "step"),
    [
        ("a.wav", "PCM_U8", 2**-7),
        ("a.WAV", "PCM_24", 2**-23),
        ("a.wav", "FLOAT", 1e-7),
        ("a.flac", "PCM_16", 2**-15),
    ],
)
def test_sound_has_one_scale_at_every_depth(tmp_path, name, coding, step):
    soundfile.write(tmp_path / name, np.sin(VALUES) / 2, 8000, coding)
    found = read_path(tmp_path / name, signal(rate=4000.0))
    np.testing.assert_allclose(found.samples, np.sin(VALUES) / 2, atol=step)
    np.testing.assert_allclose(found.times, np.arange(COUNT) / 8000)
    assert "resampled from 8000 to 4000 Hz" in found.remarks


def test_ts_with_unequal_lengths_gaps_and_a_cut_off_end(tmp_path):
    head = "# about\n@problemName P\n@timeStamps false\n@classLabel true Up down\n@data\n"
    found = read(tmp_path, head + "1,2,3:4,?,6:Up\r\n7,8:9,10:down\n1,2", name="P_TRAIN.ts")
    np.testing.assert_array_equal(found.samples, [[1, 4], [2, np.nan], [3, 6], [7, 9], [8, 10]])
    assert found.labels == ["Up"] * 3 + ["down"] * 2
    assert "cut off" in found.remarks


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("P_TRAIN.tsv", "1\t.5\t.6\t.7\n-1\t.8\t.9\tNaN\n"),
        ("P_TEST.txt", "  1.0000000e+00  .5  .6  .7\n -1.0000000e+00  .8  .9  NaN\n"),
    ],
)
def test_ucr(tmp_path, name, content):
    found = read(tmp_path, content, name=name)
    np.testing.assert_allclose(found.samples[:, 0], [0.5, 0.6, 0.7, 0.8, 0.9])
    assert found.labels == ["1"] * 3 + ["-1"] * 2


def write_wfdb(folder):
    wfdb.wrsamp("a", RATE, ["mV", "uV"], ["ax", "ay"], VALUES, fmt=["16", "16"], write_dir=str(folder))
    notes = {"symbol": ["+", "N", "+"], "aux_note": ["(N", "", "(AFIB\0"]}
    wfdb.wrann("a", "atr", np.array([10, 20, 70]), write_dir=str(folder), **notes)
    return folder / "a.hea"


@pytest.mark.parametrize("ending", [".hea", ".dat"])
def test_wfdb_in_physical_units_with_its_rhythms(tmp_path, ending):
    found = read_path(write_wfdb(tmp_path).with_suffix(ending), signal())
    np.testing.assert_allclose(found.samples / [1, 2000], VALUES / [1, 2000], atol=1e-3)
    assert found.labels == [None] * 10 + ["N"] * 60 + ["AFIB"] * 50


def write_edf(folder):
    make = pyedflib.highlevel.make_signal_header
    signals = [make(name, "uV", rate, -5, 5) for name, rate in (("ax", 40), ("ay", 20))]
    values = [np.ascontiguousarray(VALUES[:, 0]), np.arange(60) / 20]
    notes = {"annotations": [[0.5, 1.0, "blink"], [2.0, -1, "click"]]}
    pyedflib.highlevel.write_edf(str(folder / "a.edf"), values, signals, notes)
    return folder / "a.edf"


def test_edf_with_a_slower_channel_and_annotations(tmp_path):
    found = read_path(write_edf(tmp_path))
    expected = np.column_stack([VALUES[:, 0], np.minimum(np.arange(COUNT) / 40, 2.95)])
    np.testing.assert_allclose(found.samples, expected, atol=1e-3)
    assert (found.recording.channels, found.recording.rate) == (("ax", "ay"), 40)
    assert found.labels == [None] * 20 + ["blink"] * 40 + [None] * 60


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = write_edf(tmp_path)
    monkeypatch.setitem(sys.modules, "pyedflib", None)
    with pytest.raises(InputError, match=r"pip install 'sigstream\[edf\]'"):
        read_path(path)


@pytest.mark.parametrize("name", ["a.parquet", "a.npy", "a.npz", "a.wav", "a.dat", "a.edf", "a.csv.gz"])
@pytest.mark.parametrize("kept", [0, 30])
def test_a_cut_off_file_is_refused_by_name(tmp_path, name, kept):
    parquet.write_table(pa.table({"ax": TIMES}), tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", VALUES)
    np.savez(tmp_path / "a.npz", VALUES)
    soundfile.write(tmp_path / "a.wav", TIMES / 9, 8000)
    write_wfdb(tmp_path), write_edf(tmp_path)
    with pa.output_stream(str(tmp_path / "a.csv.gz")) as file:
        file.write(table().encode())
    with pytest.raises(InputError, match=name):
        read(tmp_path, (tmp_path / name).read_bytes()[:kept], name=name)


def test_a_workbook_is_refused_with_the_way_out(tmp_path):
    with pytest.raises(InputError, match="Save it as CSV"):
        read(tmp_path, b"PK", name="a.xlsx")


def test_a_folder_gives_each_recording_once_under_a_name_of_its_own(tmp_path):
    for name in ("walk/1.csv", "run/1.csv", "run/2.csv", "run/README.txt", "run/._2.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(table())
    (tmp_path / "run/2.labels.csv").write_text("start,end,label\n0,1,run\n")
    write_wfdb(tmp_path)
    found = formats.open_recordings([tmp_path, tmp_path / "a.dat"], RecordingSettings())
    assert [recording.sensor for recording in found] == ["a", "run/1", "2", "walk/1"]


def test_a_folder_is_named_as_one(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_path(tmp_path)
