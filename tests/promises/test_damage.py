"""Promise 6: damage is named, the last good model is used, and a refusal overwrites nothing."""

import shutil

import numpy as np
import pytest

from nodes.clients import command
from nodes.storage.folder import StateFolder
from nodes.storage.prepare import prepare_state
from stream import InputError, WindowClassifier
from stream.wire.orders import Freeze
from tests.pipeline import LONG, WINDOW, show, verdict, wait_for, windows_in
from tests.promises.helpers import contents, frozen, sql

DATABASES = ["journal.db", "history.db", "learning.db"]


@pytest.fixture(scope="module")
def original(shared_pipeline):
    """A live backup. Version 1 knows slow and fast, and version 2 shrill too. One batch awaits a worker."""
    running = shared_pipeline(trained=True)
    prepare_state(running.config)
    shutil.copytree(running.folder / "state", running.folder / "earlier")
    publisher = running.start().publisher()
    show(publisher, "shrill", 0)
    publisher.label("shrill", 0, 8)
    publisher.flush()
    wait_for(lambda: running.settle()["sensors"])
    command(running.config, Freeze(False))  # any such order saves the model
    with frozen(running, "worker-0"):
        show(running.publisher("waiting"), "slow", 0)
        wait_for(lambda: 2 in StateFolder(running.config.state_dir).model_versions())
        running.command("backup", running.folder / "backup")
    running.stop()
    return running


@pytest.fixture
def copy(original, pipeline):
    stopped = pipeline(start=False, model='path = "start.model"')
    shutil.copy(original.folder / "start.model", stopped.folder)
    stopped.state = shutil.copytree(original.folder / "backup", stopped.folder / "state")
    return stopped


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def refusal(stopped):
    before = contents(stopped.state)
    with pytest.raises(InputError) as error:
        prepare_state(stopped.config)
    assert contents(stopped.state) == before
    return str(error.value)


def notices(running):
    return " ".join(notice["text"] for notice in running.settle()["notices"])


def test_a_damaged_save_is_rebuilt_and_a_damaged_batch_is_named_and_skipped(copy):
    cut_in_half(copy.state / "models" / f"{2:012}.model")
    sql(copy.state / "learning.db", "UPDATE parts SET body = zeroblob(length(body))")
    sql(
        copy.state / "journal.db",
        "UPDATE batches SET body = x'90' WHERE instr(body, CAST('waiting' AS BLOB))",
    )
    copy.start()
    assert verdict(copy, "shrill") == {"shrill"}
    said, status = notices(copy), copy.settle()
    assert "2.model: it is truncated" in said and "of the journal is damaged" in said
    assert (status["model_version"], status["windows_predicted"]) == (2, 2 * windows_in(LONG))
    assert (copy.state / "models" / f"{2:012}.damaged").exists()


def test_with_its_lessons_damaged_too_the_last_good_model_is_used(copy):
    cut_in_half(copy.state / "models" / f"{2:012}.model")
    sql(copy.state / "learning.db", "UPDATE lessons SET body = zeroblob(length(body))")
    sql(copy.state / "history.db", "UPDATE sensors SET state = x'c1'")
    copy.start()
    assert verdict(copy, "fast", "pump") == {"fast"}
    said = notices(copy)
    assert "lessons of model version 2" in said and "The last good one, 1, is used" in said
    assert "checkpoint of sensor 'pump' is damaged" in said
    assert copy.settle()["windows_predicted"] == 3 * windows_in(LONG)


@pytest.mark.parametrize("name", [*DATABASES, "manifest.json"])
@pytest.mark.parametrize(
    "harm",
    [
        cut_in_half,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"x" * 9999),
        lambda path: path.unlink(),
    ],
    ids=["truncated", "empty", "overwritten", "missing"],
)
def test_a_ruined_file_is_named_with_the_way_back(copy, name, harm):
    harm(copy.state / name)
    assert f"{name} is " in refusal(copy) and "Restore a backup" in refusal(copy)


@pytest.mark.parametrize("name", ["journal.db", "history.db"])
def test_a_store_from_an_earlier_time_is_refused(original, copy, name):
    shutil.copy(original.folder / "earlier" / name, copy.state)
    assert f"{name} is older than the files beside it" in refusal(copy)


def test_saved_models_are_not_taken_for_an_empty_folder(copy):
    for name in (*DATABASES, "manifest.json"):
        (copy.state / name).unlink()
    assert "manifest.json is missing" in refusal(copy)


def test_damage_deep_in_a_database_is_named_by_whatever_reads_it(copy, tmp_path):
    path = copy.state / "history.db"
    ((page,),), ((size,),) = (
        sql(path, "SELECT rootpage FROM sqlite_schema WHERE name = 'blocks'"),
        sql(path, "PRAGMA page_size"),
    )
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    assert "is damaged" in copy.command("export", "predictions", expect=1).stderr
    assert "is damaged" in copy.command("backup", tmp_path / "backups" / "one", expect=1).stderr
    assert list((tmp_path / "backups").iterdir()) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("hop = 16", "hop = 8", "signal.hop = 16, but the config has 8"),
        ('["x", "y"]', '["y", "x"]', "signal.channels"),
        ("[model]", '[model]\nkind = "ppnn"', "model.kind"),
        ("[signal]", "shards = 2\n[signal]", "shards = null"),
    ],
)
def test_a_config_that_no_longer_fits_is_refused_with_the_way_forward(copy, old, new, words):
    copy.edit(old, new)
    assert words in refusal(copy) and "choose a new state_dir" in refusal(copy)


def test_a_state_of_a_later_format_is_refused(copy):
    (copy.state / "manifest.json").write_text('{"format": 99}')
    assert "has format 99" in refusal(copy)


def test_a_starting_model_that_is_truncated_or_for_other_channels_is_refused(pipeline):
    stopped = pipeline(start=False, trained=True)
    stopped.state, model = stopped.folder / "state", stopped.folder / "start.model"
    cut_in_half(model)
    assert "truncated" in refusal(stopped)
    WindowClassifier().fit(np.random.default_rng(0).random((4, 3, WINDOW)), list("abab")).save(model)
    assert "channel count 3, but the config has 2" in refusal(stopped)
