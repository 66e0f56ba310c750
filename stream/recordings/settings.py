"""The `[recordings]` table: what to assume where a file is ambiguous."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RecordingSettings:
    time_column: str | None = None
