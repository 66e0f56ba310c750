"""The config file."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

from stream import limits
from stream.errors import InputError
from stream.models.settings import ModelSettings
from stream.recordings.settings import RecordingSettings
from stream.settings import Bytes, Seconds, parse_settings
from stream.signal.settings import SignalSettings


@dataclass(frozen=True)
class Endpoints:
    ingest: str = "tcp://127.0.0.1:5555"
    push: str = "tcp://127.0.0.1:5556"
    predictions: str = "tcp://127.0.0.1:5557"
    http: str = "127.0.0.1:8080"


@dataclass(frozen=True)
class Retention:
    age: Seconds = 7 * 86400.0
    size: Bytes = 10 * 10**9


@dataclass(frozen=True)
class Config:
    signal: SignalSettings
    state_dir: str = "state"
    workers: int = 1
    model: ModelSettings = field(default_factory=ModelSettings)
    recordings: RecordingSettings = field(default_factory=RecordingSettings)
    endpoints: Endpoints = Endpoints()
    retention: Retention = Retention()

    def __post_init__(self) -> None:
        if not 1 <= self.workers <= limits.WORKERS:
            raise InputError(f"workers must be from 1 to {limits.WORKERS}, not {self.workers}.")


def load_config(path: Path) -> Config:
    """Read and check a config. Its paths come back absolute."""
    try:
        config = parse_settings(Config, tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
    folder = path.resolve().parent
    model = replace(config.model, path=config.model.path and str(folder / config.model.path))
    return replace(config, state_dir=str(folder / config.state_dir), model=model)
