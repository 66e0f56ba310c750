"""Opens a recording of any format. Each reader is imported only when a file needs it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from stream import limits
from stream.errors import InputError
from stream.recordings.cells import clean_text
from stream.recordings.labels import attach_labels, label_path
from stream.recordings.recording import Recording, Request, naming, stem
from stream.recordings.settings import RecordingSettings
from stream.signal.settings import SignalSettings, check_source

# Each format's module, its function there, and the endings of its files.
_FORMATS = {
    "text": ("text", "read_text", ".csv .tsv .txt .gz .bz2 .zst"),
    "parquet": ("parquet", "read_parquet", ".parquet .pq"),
    "numpy": ("ndarrays", "read_numpy", ".npy .npz"),
    "audio": ("audio", "read_audio", ".wav .flac"),
    "ts": ("series", "read_ts", ".ts"),
    "ucr": ("series", "read_ucr", ""),
    "wfdb": ("physio", "read_wfdb", ".hea"),
    "edf": ("physio", "read_edf", ".edf .bdf"),
}
_ENDINGS = {ending: name for name, (_, _, endings) in _FORMATS.items() for ending in endings.split()}
_UNREAD = {".xlsx", ".xls", ".ods", ".mat", ".h5", ".hdf5", ".json", ".jsonl", ".zip", ".pkl"}
RATE_TOLERANCE = 0.05  # stamps within this share of the signal's rate are its own clock, running off


def open_recording(
    path: Path,
    settings: RecordingSettings | None = None,
    signal: SignalSettings | None = None,
    channels: tuple[str, ...] | None = None,
) -> Recording:
    """Open a file. With `signal`, its blocks hold that signal's channels (or just `channels`), in order.

    >>> for block in open_recording(Path("walk.csv")).blocks():  # doctest: +SKIP
    ...     print(block.times[0], block.samples.shape)
    """
    settings = settings or RecordingSettings()
    request = (
        Request(path, settings, channels or signal.channels, signal.rate)
        if signal
        else Request(path, settings)
    )
    with naming(path):
        if path.is_dir():
            raise InputError("It is a folder. Name one of the recordings in it.")
        if path.exists() and not path.is_file():
            raise InputError("It is not a plain file. Save it to one, or pipe it to `sigstream publish -`.")
        path.open("rb").close()
        name = settings.format or _format_of(path)
        module, function, _ = _FORMATS[name]
        recording: Recording = getattr(import_module(f"stream.recordings.{module}"), function)(request)
        recording.details = {"format": name} | recording.details
        recording.sensor = _sensor_name(stem(path))
        if signal:
            _check_rate(recording, settings, signal)
        if settings.rate:
            recording.rate, recording.declared = settings.rate, True
        if signal:
            _check_fit(recording, signal, channels)
    attach_labels(recording, settings, request.rate)
    return recording


def open_recordings(
    paths: Sequence[Path], settings: RecordingSettings, signal: SignalSettings | None = None
) -> Iterator[Recording]:
    """Open files and the recordings in folders, one at a time. Files of one name get distinct sensors."""
    files = find_recordings(paths, settings)
    stems = Counter(map(stem, files))
    used: Counter[str] = Counter()
    for path in files:
        recording = open_recording(path, settings, signal)
        if stems[stem(path)] > 1:
            name = _sensor_name(f"{path.absolute().parent.name}/{stem(path)}")
            used[name] += 1
            recording.sensor = name if used[name] == 1 else f"{name}#{used[name]}"
        yield recording


def find_recordings(paths: Sequence[Path], settings: RecordingSettings) -> list[Path]:
    """The files meant, each once. Files of labels are left out, so that `*.csv` works."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            found = [
                file
                for file in sorted(path.rglob("*"))
                if file.suffix.lower() in _ENDINGS and file.is_file()
                if not any(part.startswith(".") for part in file.relative_to(path).parts)
                if stem(file).lower() not in ("readme", "license")
            ]
            if not found:
                raise InputError(f"{path} holds no recordings. Their names end in {', '.join(_ENDINGS)}.")
        for file in found:
            file.stat()
            file = _wfdb_header(file) or file
            files.setdefault(file.resolve(), file)
    labels = {label_path(file, settings).resolve() for file in files.values()}
    return [file for real, file in files.items() if real not in labels] or list(files.values())


def _wfdb_header(path: Path) -> Path | None:
    header = path.with_suffix(".hea")
    return header if path.suffix.lower() in (".dat", ".atr") and header.is_file() else None


def _format_of(path: Path) -> str:
    ending = path.suffix.lower()
    if ending in _UNREAD:
        raise InputError(f"Files that end in {ending} cannot be read. Save it as CSV, Parquet or NumPy.")
    if _wfdb_header(path):
        return "wfdb"
    return _ENDINGS.get(ending, "text")


def _sensor_name(text: str) -> str:
    return clean_text(text)[: limits.NAME_LENGTH - 10] or "recording"


def _check_fit(recording: Recording, signal: SignalSettings, channels: tuple[str, ...] | None) -> None:
    rate = recording.rate if recording.declared else None
    check_source(signal, len(recording.channels), rate, channels)
    if rate not in (None, signal.rate):
        recording.remarks.note(f"It is resampled from {rate:g} to {signal.rate:g} Hz.")
    take = recording.details.get("take_length")
    if take and not recording.stamped and (signal.window, signal.hop) != (take, take):
        recording.remarks.note(
            f"Blank lines part it into takes of {take} samples, which are read as one signal. "
            f"For one window a take, set signal.window and signal.hop to {take}."
        )


def _check_rate(recording: Recording, settings: RecordingSettings, signal: SignalSettings) -> None:
    """Stamps at an unexpected rate are more often a mistake than a wish to resample."""
    shown, expected = recording.rate, settings.rate or signal.rate
    if shown is None or not recording.stamped or abs(shown / expected - 1) <= RATE_TOLERANCE:
        return
    if settings.rate:
        if abs(shown / expected - 1) > 0.25:
            raise InputError(
                f"Its stamps show {shown:g} samples a second, but its rate is given as {expected:g}. "
                "Mend --rate or --time-unit, or ignore the stamps with --time-column none."
            )
    elif settings.resample:
        recording.declared = True
    elif not recording.declared:
        raise InputError(
            f"Its stamps show a rate of {shown:g} samples a second, but signal.rate is {expected:g}. "
            "Mend signal.rate, or add --resample. If the stamps are not seconds, add --time-unit, or "
            "--time-column none to ignore them."
        )
