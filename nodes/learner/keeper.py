"""The learner's model: it learns lessons, is saved whole now and then, and is rebuilt after a crash."""

import logging
import time
from pathlib import Path

import msgspec

from nodes.clock import RisingClock
from nodes.config import Config
from nodes.storage.database import WAY_BACK
from nodes.storage.folder import StateFolder
from nodes.storage.learning import Learning, Learnt
from nodes.storage.prepare import seed_digest
from nodes.storage.versions import log_limit, nearest, open_saved, prune
from stream import limits
from stream.classifier import WindowClassifier
from stream.errors import InputError
from stream.learning.lessons import Lessons
from stream.state import pack

# Save when the unsaved lessons would take this long to learn again, or are this old.
_REPLAY_SECONDS, _AGE_SECONDS = 3.0, 600.0
_PORTRAITS_KEPT = 60

log = logging.getLogger(__name__)


class Keeper:
    """Methods that make a version run inside the caller's transaction, which also stores `learnt`."""

    def __init__(
        self, config: Config, folder: StateFolder, learning: Learning, learnt: Learnt, clock: RisingClock
    ) -> None:
        self._config, self._folder, self._learning, self._learnt = config, folder, learning, learnt
        self._seconds, self._bytes, self._saved_at = 0.0, 0, time.monotonic()
        self.clock, self._portrayed = clock, -1
        with learning.transaction():
            self._recover()
            learning.set_progress(learnt)

    @property
    def classes(self) -> tuple[str, ...]:
        predictor = self.model.predictor()
        return predictor.classes if predictor else ()

    def learn(self, lessons: Lessons) -> None:
        known = set(self.classes)
        if surplus := [name for name in lessons.classes if name not in known][limits.CLASSES - len(known) :]:
            self._tell(f"Class {surplus[0]!r} was not learnt: a model holds {limits.CLASSES}. Merge some.")
            lessons.relabel(dict.fromkeys(surplus))
        if not lessons:
            return
        started, now, body, learnt = time.process_time(), self.clock.now(), pack(lessons), self._learnt
        lessons.apply(self.model, self._config.signal.window)
        learnt.windows += lessons.windows_taught
        learnt.unlearnt += lessons.windows_withdrawn
        self._next_version(lessons.describe(), now)
        self._learning.log(learnt.version, body)
        if not learnt.frozen:
            self.publish()
        self._seconds += time.process_time() - started
        self._bytes += len(body)

    def adopt(self, model: WindowClassifier, note: str, origin: int | None = None) -> None:
        """Make this the next version, and publish it even if frozen. It may be a copy of version `origin`."""
        self.model = model
        self._next_version(note, self.clock.now(), origin)
        self.write()
        self.publish()

    def publish(self) -> None:
        self._learning.publish(self._learnt.version, self.model.predictor())

    @property
    def save_is_due(self) -> bool:
        old = time.monotonic() - self._saved_at > _AGE_SECONDS
        return old or self._seconds > _REPLAY_SECONDS or self._bytes > log_limit(self._config)

    def write(self) -> None:
        path = self._folder.model_file(self._learnt.version)
        if self._learnt.version and not path.exists():
            try:
                self.model.save(path)
            except InputError as error:  # the disk's fault, which a restart may outlast
                raise OSError(str(error).replace("Choose another path", "Free some space")) from None
        self._seconds, self._bytes, self._saved_at = 0.0, 0, time.monotonic()

    def save(self) -> None:
        self.write()
        if self._learnt.version:
            prune(
                self._config, self._learning, {self._learnt.seed_version, self._learning.published_version()}
            )

    def portray(self) -> None:
        """Describe the live model for the dashboard."""
        version = self._learnt.version
        if self._portrayed != version == self._learning.published_version() and self.classes:
            from stream.explanation.summary import summarise

            self._portrayed, body = version, msgspec.json.encode(summarise(self.model))
            with self._learning.transaction():
                self._learning.execute(
                    "REPLACE INTO portraits VALUES (?, ?, ?)", (version, time.time(), body)
                )
                self._learning.keep_newest("portraits", _PORTRAITS_KEPT)

    def _next_version(self, note: str, now: float, origin: int | None = None) -> None:
        self._learnt.version += 1
        self._learning.add_version(self._learnt.version, now, note, origin)

    def _recover(self) -> None:
        config, folder, learning, learnt = self._config, self._folder, self._learning, self._learnt
        for uncommitted in [version for version in folder.model_versions() if version > learnt.version]:
            folder.model_file(uncommitted).unlink()
        for draft in folder.models.glob(".*.tmp"):
            draft.unlink()
        started, digest = time.process_time(), seed_digest(config)
        reached, self.model = nearest(config, learning, learnt.version, self._set_aside)
        if reached < learnt.seed_version and config.model.path and digest == learnt.seed:
            open_saved(config, Path(config.model.path)).save(folder.model_file(learnt.seed_version))
            reached, self.model = nearest(config, learning, learnt.version, self._set_aside)
        self._seconds = time.process_time() - started
        if learnt.version and not reached:
            raise InputError(f"No model in {folder.models} can be read. {WAY_BACK}")
        if digest not in ("", learnt.seed):
            self._tell(
                f"{config.model.path} is not used, as the stored model has learnt from live labels. "
                "To switch to it, run `sigstream model load`."
            )
        live = learning.published_version() if learnt.frozen and reached == learnt.version else reached
        live, model = (
            (live, self.model) if live == reached else nearest(config, learning, live, self._set_aside)
        )
        learning.execute("DELETE FROM parts")  # whole again, even if what the workers read was damaged
        learning.publish(live, model.predictor())
        if reached < learnt.version:
            self._tell(
                f"Model version {learnt.version} cannot be rebuilt. The last good one, {reached}, is used."
            )
            self.adopt(self.model, f"fell back to version {reached}")

    def _set_aside(self, path: Path, error: InputError) -> None:
        self._tell(f"{error} The model was rebuilt from an earlier save.")
        if path.parent == self._folder.models:
            path.replace(path.with_suffix(".damaged"))

    def _tell(self, text: str) -> None:
        log.warning("%s", text)
        self._learning.notify(text, time.time())
