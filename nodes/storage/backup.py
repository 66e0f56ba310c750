"""Copies a state folder while its nodes go on writing.

Each store only refers to what is upstream of it, so reading them from downstream up gives a state
that a crash could have left: the model, then the history, then the journal. All three readings
begin within moments, before any copying, so that retention cannot open a hole between them.
"""

import os
import shutil
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from nodes.storage.folder import StateFolder
from nodes.storage.history import History
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning
from nodes.storage.prepare import new_epoch
from stream.errors import InputError


def back_up(folder: StateFolder, destination: Path) -> None:
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise InputError(f"{destination} already exists. Name a new folder.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    draft = StateFolder(tempfile.mkdtemp(prefix=f".{destination.name}-", dir=destination.parent))
    try:
        while not _copy(folder, draft):
            pass
        with closing(History(draft.path, write=True)) as history:
            # From here the copy's predictions are not the original's, and Subscribers must be able to tell.
            progress = history.progress()
            progress.epoch, progress.epoch_start = new_epoch(), progress.predicted
            history.set_progress(progress)
        draft.path.replace(destination)
    finally:
        shutil.rmtree(draft.path, ignore_errors=True)


def _copy(folder: StateFolder, draft: StateFolder) -> bool:
    """False if the stores moved on between their readings."""
    with ExitStack() as stack:
        learning, history, journal = stores = (
            Learning(folder.path),
            History(folder.path),
            Journal(folder.path),
        )
        for store in stores:
            stack.enter_context(closing(store))
            stack.enter_context(store.transaction())
        versions = folder.model_versions()
        try:
            models = {
                version: stack.enter_context(folder.model_file(version).open("rb")) for version in versions
            }
        except FileNotFoundError:
            return False
        learning.progress()
        saved = min(history.progress().saved)
        oldest = journal.value("SELECT min(number) FROM batches") or 0
        if oldest > saved + 1 or folder.model_versions() != versions:
            return False
        draft.models.mkdir()
        for version, source in models.items():
            with draft.model_file(version).open("wb") as copy:
                shutil.copyfileobj(source, copy)
                copy.flush()
                os.fsync(copy.fileno())
        for store in stores:
            store.copy_to(draft.path)
    shutil.copy(folder.manifest, draft.manifest)
    return True
