"""The config file."""

import json
import os
import tomllib
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from nodes.endpoints import Endpoints
from stream import limits
from stream.alerts.settings import AlertRule, check_alerts
from stream.errors import InputError
from stream.models.settings import ModelSettings
from stream.recordings.settings import RecordingSettings
from stream.settings import Bytes, Seconds, parse_settings
from stream.signal.settings import SignalSettings

_SMALLEST_RETENTION = 10**6
_LARGEST_FILE = 2**20
_TYPING_SLIPS = (
    ("\u00a0", "It holds no-break spaces: type plain ones."),
    ("\u201c\u201d\u201e", "It holds curly quotes: type straight ones."),
    ("\\", "In a path, write / in place of a backslash."),
)


@dataclass(frozen=True)
class Retention:
    age: Seconds = 7 * 86400.0
    size: Bytes = 10 * 10**9

    def __post_init__(self) -> None:
        if self.age <= 0:
            raise InputError('retention.age must be a duration above zero, such as "7d".')
        if self.size < _SMALLEST_RETENTION:
            raise InputError(f'retention.size must be at least "1MB", not {self.size} bytes.')


@dataclass(frozen=True)
class Labelling:
    requests_per_hour: int = 20

    def __post_init__(self) -> None:
        if self.requests_per_hour < 0:
            raise InputError("labelling.requests_per_hour must be 0 or more.")


@dataclass(frozen=True)
class Security:
    keys: str | None = None  # the folder that `keygen` fills; with it, every endpoint wants a key
    key: str | None = None  # what commands connect with; by default the administrator's in that folder
    token: bool = False  # the dashboard asks for its token on loopback too, as behind a proxy


@dataclass(frozen=True)
class Config:
    signal: SignalSettings
    state_dir: str = "state"
    workers: int = 1
    shards: int | None = None
    model: ModelSettings = field(default_factory=ModelSettings)
    recordings: RecordingSettings = field(default_factory=RecordingSettings)
    alerts: tuple[AlertRule, ...] = ()
    endpoints: Endpoints = field(default_factory=Endpoints)
    labelling: Labelling = Labelling()
    retention: Retention = Retention()
    security: Security = Security()

    def __post_init__(self) -> None:
        if not 1 <= self.workers <= limits.WORKERS:
            raise InputError(f"workers must be from 1 to {limits.WORKERS}, not {self.workers}.")
        if self.shards is not None and not 1 <= self.shards <= limits.SHARDS:
            raise InputError(f"shards must be from 1 to {limits.SHARDS}, not {self.shards}.")
        check_alerts(self.alerts, self.signal.channels)


def load_config(path: Path) -> Config:
    """Read and check a config. Its paths come back absolute."""
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path} is too large to be a config. The config comes first, then any recordings.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        config = parse_settings(Config, tomllib.loads(text))
        return _anchored(config, path.absolute().parent)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hints = [hint for marks, hint in _TYPING_SLIPS if any(mark in text for mark in marks)]
        raise InputError(" ".join([f"{path} is not valid TOML: {error}.", *hints])) from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _anchored(config: Config, folder: Path) -> Config:
    def anchor(path: str) -> str:
        if not path.isprintable():
            raise InputError(f"The path {path!r} holds a control character. Write / in place of a backslash.")
        return str((folder / os.path.expanduser(path)).resolve())  # noqa: PTH111

    paths = config.model.path, config.recordings.label_file, config.security.keys, config.security.key
    model, label_file, keys, key = (anchor(path) if path else None for path in paths)
    return replace(
        config,
        state_dir=anchor(config.state_dir),
        model=replace(config.model, path=model),
        recordings=replace(config.recordings, label_file=label_file),
        security=Security(keys, key or (keys and str(Path(keys, "admin.key"))), config.security.token),
    )


def freeze_config(config: Config, path: Path) -> None:
    """Write a loaded config for `thaw_config`."""
    path.write_text(json.dumps(asdict(config)))


def thaw_config(path: Path) -> Config:
    def without_blanks(table: dict[str, object]) -> dict[str, object]:
        return {key: value for key, value in table.items() if value is not None}

    return parse_settings(Config, json.loads(path.read_text(), object_hook=without_blanks))
