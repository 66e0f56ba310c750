"""Model versions. Some are saved whole, and the logged lessons lead from those to the rest."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodes.config import Config
from nodes.storage.folder import StateFolder
from nodes.storage.learning import Learning
from stream.errors import InputError

if TYPE_CHECKING:
    from stream.classifier import WindowClassifier

_LEAST_SAVES, _MOST_SAVES = 2, 20
_SAVES_SHARE = 0.06  # of retention.size
_LOG_SHARE, _LOG_BYTES = 0.02, 2**26


def log_limit(config: Config) -> float:
    """The bytes of lessons that may gather between two saves."""
    return min(_LOG_BYTES, _LOG_SHARE * config.retention.size)


def list_versions(learning: Learning, limit: int) -> list[dict[str, Any]]:
    """Those that can be restored, newest first."""
    live = learning.published_version()
    rows = learning.execute(
        """SELECT * FROM (SELECT * FROM versions ORDER BY version DESC LIMIT ?)
           UNION SELECT * FROM versions WHERE version IN (?, (SELECT min(version) FROM versions))
           ORDER BY version DESC""",
        (limit, live),
    )
    return [{"version": n, "made": made, "note": note, "live": n == live} for n, made, note, _ in rows]


def open_saved(config: Config, path: Path | None) -> "WindowClassifier":
    """A model of any kind that fits the config's signal, or for None an empty one of the config's kind."""
    from stream.classifier import open_model

    if path is None:
        return open_model(config.signal, replace(config.model, path=None))
    return open_model(config.signal, replace(config.model, path=str(path), kind="default", options={}))


def nearest(
    config: Config, learning: Learning, version: int, on_damage: Callable[[Path, InputError], None]
) -> tuple[int, "WindowClassifier"]:
    """The newest version that can be rebuilt, up to this one."""
    from stream.learning.lessons import Lessons
    from stream.state import unpack

    folder = StateFolder(config.state_dir)
    reached, model = 0, open_saved(config, None)
    for saved in reversed([saved for saved in folder.model_versions() if saved <= version]):
        try:
            reached, model = saved, open_saved(config, folder.model_file(saved))
            break
        except InputError as error:
            on_damage(folder.model_file(saved), error)
    try:
        for number, body in learning.lessons(reached) if reached < version else ():
            if number != reached + 1:
                break
            unpack(body, Lessons).apply(model, config.signal.window)
            if (reached := number) == version:
                break
    except InputError as error:
        on_damage(learning.path, error)
    return reached, model


def restore(config: Config, learning: Learning, version: int) -> "WindowClassifier":
    if learning.value("SELECT 1 FROM versions WHERE version = ?", version):
        reached, model = nearest(config, learning, version, lambda path, error: None)
        if reached == version:
            return model
    raise InputError(f"Model version {version} is not kept. See those that are with `sigstream model list`.")


def prune(config: Config, learning: Learning, pinned: set[int]) -> None:
    """Keep the newest saves and lessons that fit. The newest save but one is the fallback, so it stays."""
    folder, room = StateFolder(config.state_dir), _SAVES_SHARE * config.retention.size
    kept, unwanted = list[int](), list[Path]()
    for version in reversed(folder.model_versions()):
        room -= folder.model_file(version).stat().st_size
        if len(kept) < _LEAST_SAVES or (room >= 0 and len(kept) < _MOST_SAVES):
            kept.append(version)
        elif version not in pinned:
            unwanted.append(folder.model_file(version))
    from_nothing = learning.value("SELECT 1 FROM lessons WHERE version = 1") and not unwanted
    bases = [*kept, 0] if from_nothing or len(kept) < _LEAST_SAVES else kept  # the empty model needs no file
    base = min([bases[1], *(base for base in bases if learning.logged_bytes(base) <= log_limit(config))])
    whole = ", ".join(map(str, {*kept, *pinned}))
    with learning.transaction():
        learning.execute("DELETE FROM lessons WHERE version <= ?", (base,))
        learning.execute(f"DELETE FROM versions WHERE version < ? AND version NOT IN ({whole})", (base,))
    for path in unwanted:
        path.unlink()
