"""Copies a state folder, with its shards, while its nodes go on writing.

Each store only refers to what is upstream of it, so reading them from downstream up gives a state
that a crash could have left: the model, then the history, then the journal, and the front before
its shards. Upstream stores drop what has been passed on, so all the readings begin within moments,
before any copying, and begin again if that has opened a hole between them.
"""

import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from nodes.storage.database import describe
from nodes.storage.folder import StateFolder, sync
from nodes.storage.history import History
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning
from nodes.storage.prepare import DATABASES, new_epoch, out_of_step
from stream.errors import InputError

_ATTEMPTS = 200


class _Reading:
    """One folder's stores and saved models, held as they were at one moment."""

    def __init__(self, folder: StateFolder, stack: ExitStack) -> None:
        self.folder = folder
        self.learning = stack.enter_context(closing(Learning(folder.path)))
        self.history = stack.enter_context(closing(History(folder.path)))
        self.journal = stack.enter_context(closing(Journal(folder.path)))
        self._stores = self.learning, self.history, self.journal
        self._models = {
            version: stack.enter_context(folder.model_file(version).open("rb"))
            for version in folder.model_versions()
        }

    def begin(self, stack: ExitStack) -> None:
        for store in self._stores:
            stack.enter_context(store.transaction())
            store.value("SELECT 1 FROM sqlite_schema")  # the first read fixes the moment

    def is_whole(self, front: "_Reading") -> bool:
        learnt = self.learning.progress()
        if self is front:
            passed_on = learnt.delivery
            made = self.journal.value("SELECT seq FROM sqlite_sequence WHERE name = 'deliveries'") or 0
            held = self.journal.value("SELECT count(*) FROM deliveries WHERE id > ?", passed_on)
        else:
            passed_on = front.journal.taken(self.history.progress().epoch, learnt.forebears)
            made = learnt.version
            held = self.learning.value("SELECT count(*) FROM lessons WHERE version > ?", passed_on)
        return (
            held >= made - passed_on
            and not out_of_step(self.journal, self.history, self.learning)
            and self.folder.model_versions() == list(self._models)
        )

    def copy_to(self, copy: StateFolder) -> None:
        copy.models.mkdir(parents=True)
        for version, source in self._models.items():
            with copy.model_file(version).open("wb") as file:
                shutil.copyfileobj(source, file)
        for store in self._stores:
            store.copy_to(copy.path)
        shutil.copy(self.folder.manifest, copy.manifest)


def back_up(folders: list[StateFolder], root: Path, destination: Path) -> None:
    """`folders` are those of the pipeline at `root` that are on this machine, the front first."""
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise InputError(f"{destination} already exists. Name a new folder.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=f".{destination.name}-", dir=destination.parent))
    copies = [StateFolder(draft / folder.path.relative_to(root)) for folder in folders]
    try:
        if not any(_copy(folders, copies, has_front=folders[0].path == root) for _ in range(_ATTEMPTS)):
            raise InputError(f"The stores in {root} do not agree with each other, so no backup was made.")
        for folder, copy in zip(folders, copies, strict=True):
            _verify(copy, folder)
            _renew_epoch(copy)
        for path in (*draft.rglob("*"), draft):
            sync(path)
        draft.replace(destination)
        sync(destination.parent)
    except sqlite3.Error as error:
        full = isinstance(error, sqlite3.OperationalError)
        raise OSError(describe(error, str(destination if full else root)) or repr(error)) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _copy(folders: list[StateFolder], copies: list[StateFolder], has_front: bool) -> bool:
    """False if the stores moved on between their readings."""
    with ExitStack() as stack:
        try:
            readings = [_Reading(folder, stack) for folder in folders]
        except FileNotFoundError:  # a saved model has just been pruned
            return False
        for reading in readings:
            reading.begin(stack)
        if not all(reading.is_whole(readings[0] if has_front else reading) for reading in readings):
            return False
        for reading, copy in zip(readings, copies, strict=True):
            reading.copy_to(copy)
    return True


def _verify(copy: StateFolder, original: StateFolder) -> None:
    """Pages are copied as they are. Damage is better found now than on the day that the copy is needed."""
    for kind in DATABASES:
        with closing(kind(copy.path)) as store:
            if store.value("PRAGMA quick_check(1)") != "ok":
                raise OSError(f"{original.path / kind.FILE} is damaged, so no backup was made.")


def _renew_epoch(copy: StateFolder) -> None:
    """From here the copy's predictions are not the original's, and Subscribers must be able to tell."""
    with (
        closing(History(copy.path, write=True)) as history,
        closing(Learning(copy.path, write=True)) as learning,
    ):
        progress, learnt = history.progress(), learning.progress()
        # The front, which may be on another machine, knows a shard's lessons by the epoch that they came in.
        learnt.forebears.insert(0, (progress.epoch, learnt.version))
        progress.epoch, progress.epoch_start = new_epoch(), progress.predicted
        learning.set_progress(learnt)
        history.set_progress(progress)
