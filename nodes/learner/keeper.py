"""Keeps the learner's model safe: saved whole now and then, and rebuilt from the last good save."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from nodes.config import Config
from nodes.storage.database import WAY_BACK
from nodes.storage.folder import StateFolder
from nodes.storage.learning import Learning, Learnt
from nodes.storage.prepare import seed_digest
from stream.classifier import WindowClassifier, open_model
from stream.errors import InputError
from stream.learning.lessons import Lessons
from stream.state import pack, unpack

_SAVES_KEPT = 3
# Save when the unsaved lessons would take this long to learn again, or fill this much, or are this old.
_REPLAY_SECONDS, _LOG_BYTES, _AGE_SECONDS = 3.0, 2**26, 600.0
_LOG_SHARE = 0.02  # of retention.size

log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, config: Config, folder: StateFolder, learning: Learning) -> None:
        self._config, self._folder, self._learning = config, folder, learning
        self._log_limit = min(_LOG_BYTES, _LOG_SHARE * config.retention.size)
        self._reset()
        learnt = learning.progress()
        self._saved, self.model = self._last_good(learnt)
        started, self.version = time.process_time(), self._saved
        for version, body in learning.lessons(self._saved):
            if version != self.version + 1:
                break
            unpack(body, Lessons).apply(self.model, config.signal.window)
            self.version = version
        if self.version != learnt.version:
            raise InputError(f"No model in {folder.models} can be read. {WAY_BACK}")
        self._seconds = time.process_time() - started
        with learning.transaction():  # whole again, even if what the workers read was damaged
            learning.execute("DELETE FROM parts")
            learning.publish(self.version, self.model.predictor())

    def learn(self, lessons: Lessons) -> None:
        """Make the next version, inside the caller's transaction."""
        started, body = time.process_time(), pack(lessons)
        lessons.apply(self.model, self._config.signal.window)
        self.version += 1
        self._learning.log(self.version, body)
        self._learning.publish(self.version, self.model.predictor())
        self._seconds += time.process_time() - started
        self._bytes += len(body)

    @property
    def save_is_due(self) -> bool:
        old = time.monotonic() - self._saved_at > _AGE_SECONDS
        return old or self._seconds > _REPLAY_SECONDS or self._bytes > self._log_limit

    def save(self) -> None:
        if self.version == self._saved:
            return
        self.model.save(self._folder.model_file(self.version))
        self._saved = self.version
        self._reset()
        versions = self._folder.model_versions()
        for version in versions[:-_SAVES_KEPT]:
            self._folder.model_file(version).unlink()
        if len(versions) > 1:  # the save before this one is the fallback, and needs its lessons
            self._learning.execute("DELETE FROM lessons WHERE version <= ?", (versions[-2],))

    def _reset(self) -> None:
        self._seconds, self._bytes, self._saved_at = 0.0, 0, time.monotonic()

    def _last_good(self, learnt: Learnt) -> tuple[int, WindowClassifier]:
        signal, settings = self._config.signal, self._config.model
        for version in reversed(self._folder.model_versions()):
            if learnt.seed_version <= version <= learnt.version:
                path = self._folder.model_file(version)
                try:
                    return version, open_model(signal, replace(settings, path=str(path), kind="default"))
                except InputError as error:
                    self._set_aside(path, error)
        if learnt.seed and learnt.seed == seed_digest(self._config):
            return learnt.seed_version, open_model(signal, settings)
        return 0, open_model(signal, replace(settings, path=None))

    def _set_aside(self, path: Path, error: InputError) -> None:
        text = f"{error} The model was rebuilt from an earlier save."
        log.warning("%s", text)
        path.replace(path.with_suffix(".damaged"))
        with self._learning.transaction():
            self._learning.notify(text, time.time())
