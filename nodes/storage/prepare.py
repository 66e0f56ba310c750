"""Creating a state folder, and checking that an existing one is whole and fits the config."""

import dataclasses
import hashlib
import json
import math
import secrets
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import msgspec

from nodes.config import Config
from nodes.storage.database import WAY_BACK
from nodes.storage.folder import StateFolder, sync
from nodes.storage.history import History, Progress
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning
from stream.errors import InputError

FORMAT = 1
DATABASES = (Journal, History, Learning)


def new_epoch() -> int:
    return 1 + secrets.randbelow(2**31 - 1)


def open_state(config: Config) -> StateFolder:
    """The state folder, for reading. It must exist and fit the config."""
    folder = StateFolder(config.state_dir)
    if not folder.manifest.exists():
        raise InputError(f"Nothing is stored in {folder.path}. Start the pipeline with `sigstream run`.")
    _check_fit(folder, "signal", _manifest(config))
    return folder


def prepare_state(config: Config, holding: str = "") -> StateFolder:
    """The state folder, ready for the nodes. Each calls this, in any order, `holding` its own lock."""
    folder = StateFolder(config.state_dir)
    lock = folder.lock("prepare", patience=math.inf)
    assert lock
    with lock:
        if not folder.manifest.exists():
            _create(folder, config)
        manifest = _manifest(config)
        _check_fit(folder, "signal", manifest)
        _check_fit(folder, "pipeline", manifest)
        _check_databases(folder)
        with closing(Learning(folder.path, write=True)) as learning:
            learnt = learning.progress()
            if learnt.windows or learnt.version > learnt.seed_version:
                _check_fit(folder, "model", manifest)
            elif holding == "learner" or not folder.is_held("learner"):
                _adopt_starting_model(folder, learning, config, restarting=bool(holding))
                _write_manifest(folder, manifest, folder.manifest.with_suffix(".new"))
    return folder


def with_stored_shards(config: Config) -> Config:
    """A config that names no number of shards has as many as its state."""
    return dataclasses.replace(config, shards=config.shards or stored_shards(StateFolder(config.state_dir)))


def stored_shards(folder: StateFolder) -> int | None:
    return _read_table(folder.manifest, "pipeline").get("shards") if folder.manifest.exists() else None


def seed_digest(config: Config) -> str:
    """Identifies the config's starting model. Empty if there is none, or if its file has gone."""
    if config.model.path is None or not Path(config.model.path).is_file():
        return ""
    with Path(config.model.path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def out_of_step(journal: Journal, history: History, learning: Learning) -> Path | None:
    """The store that has lost what another relies on, if any. Read in this order, live ones agree."""
    oldest, learnt = journal.value("SELECT min(number) FROM batches") or 0, learning.progress()
    progress = history.progress()
    if learnt.block > progress.predicted or oldest > min(progress.saved) + 1:
        return history.path
    return journal.path if max(progress.done) > journal.newest()[0] else None


def _create(folder: StateFolder, config: Config) -> None:
    """A marker becomes the manifest last. Beside the marker there is only what an interrupted start left."""
    if config.model.path:
        from stream.classifier import open_model

        open_model(config.signal, config.model)  # refuse before the folder is tied to this config
    unfinished = folder.path / "creating"
    used = folder.model_versions() or any((folder.path / kind.FILE).exists() for kind in DATABASES)
    if used and not unfinished.exists():
        raise InputError(f"{folder.manifest} is missing. {WAY_BACK}")
    unfinished.touch()
    for kind in DATABASES:
        for leftover in folder.path.glob(f"{kind.FILE}*"):
            leftover.unlink()
        kind.create(folder.path)
    folder.models.mkdir(exist_ok=True)
    with closing(History(folder.path, write=True)) as history:
        history.set_progress(Progress(new_epoch()))
    _write_manifest(folder, _manifest(config), unfinished)


def _adopt_starting_model(folder: StateFolder, learning: Learning, config: Config, restarting: bool) -> None:
    """While nothing has been learnt live, the config's model is the model."""
    learnt, digest = learning.progress(), seed_digest(config)
    gone = config.model.path and not digest  # a node carries on with our copy; `run` names the missing file
    if (restarting and learnt.seed) if gone else digest == learnt.seed:
        return
    from stream.classifier import open_model

    model = open_model(config.signal, config.model)
    learnt.seed = digest
    learnt.seed_version = learnt.version = learnt.version + 1
    model.save(folder.model_file(learnt.version))
    with learning.transaction():
        note = f"started from {Path(config.model.path).name}" if config.model.path else "started with nothing"
        learning.add_version(learnt.version, time.time(), note)
        learning.publish(learnt.version, model.predictor())
        learning.set_progress(learnt)


def _manifest(config: Config) -> dict[str, Any]:
    model = dataclasses.asdict(config.model)
    del model["path"]
    manifest = {"format": FORMAT, "signal": dataclasses.asdict(config.signal), "model": model}
    manifest["pipeline"] = {"shards": config.shards}
    return dict(json.loads(json.dumps(manifest, default=str)))


def _write_manifest(folder: StateFolder, manifest: dict[str, Any], draft: Path) -> None:
    text = json.dumps(manifest, indent=2) + "\n"
    if folder.manifest.exists() and folder.manifest.read_text() == text:
        return
    draft.write_text(text)
    sync(draft)
    draft.replace(folder.manifest)
    sync(folder.path)


def _read_table(path: Path, table: str) -> dict[str, Any]:
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format"]
        stored = dict(manifest[table]) if version == FORMAT else {}
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path} is damaged. {WAY_BACK}") from None
    if version != FORMAT:
        raise InputError(
            f"The state in {path.parent} has format {version}, and this release reads format {FORMAT}. "
            "Run the release that made it, or a later one."
        )
    return stored


def _check_fit(folder: StateFolder, table: str, wanted: dict[str, Any]) -> None:
    for key, value in _read_table(folder.manifest, table).items():
        if wanted[table].get(key) != value:
            name = f"{table}.{key}".removeprefix("pipeline.")
            raise InputError(
                f"The state in {folder.path} was made with {name} = {json.dumps(value)}, "
                f"but the config has {json.dumps(wanted[table].get(key))}. "
                "Set it back, or choose a new state_dir. Nothing was changed. With the old config, "
                "`sigstream export` and `sigstream model export` take out what is stored."
            )


def _check_databases(folder: StateFolder) -> None:
    """A quick look at each file's head. Damage deeper in is named when it is read."""
    with ExitStack() as stack:
        stores: list[Any] = []
        for kind in DATABASES:
            try:
                stores.append(stack.enter_context(closing(kind(folder.path))))
                whole = stores[-1].value("SELECT count(*) FROM sqlite_schema")
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError:
                whole = False
            if not whole:
                raise InputError(f"{folder.path / kind.FILE} is damaged. {WAY_BACK}")
        try:
            behind = out_of_step(*stores)
        except (msgspec.DecodeError, TypeError):
            raise InputError(
                f"The state in {folder.path} is damaged (its progress is unreadable). {WAY_BACK}"
            ) from None
        if behind:
            raise InputError(
                f"{behind} is older than the files beside it, or has lost its -wal file. {WAY_BACK}"
            )
