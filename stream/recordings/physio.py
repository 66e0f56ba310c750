"""WFDB and EDF records, in physical units. Their readers are optional extras."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from stream.errors import InputError
from stream.recordings import headers
from stream.recordings.cells import read_name
from stream.recordings.intervals import Interval
from stream.recordings.labels import label_intervals
from stream.recordings.recording import BLOCK_VALUES, Block, Recording, Request, as_float32


def _extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"Reading {extra.upper()} needs the package {module}. Run: pip install 'sigstream[{extra}]'"
        ) from None


@contextmanager
def _blaming_the_file(name: str) -> Iterator[None]:
    """These readers meet a damaged file with whichever error their parsing happens to reach."""
    try:
        yield
    except (InputError, FileNotFoundError, PermissionError):
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"It is not a whole {name} record. Copy or export it again. ({error})") from None


def read_wfdb(request: Request) -> Recording:
    wfdb = _extra("wfdb", "wfdb")
    path = request.path.absolute().with_suffix(".hea")
    with _blaming_the_file("WFDB"):
        length = wfdb.read_header(path).n_frames
        first = wfdb.read_record(path, layout="uniform", stop=1 if length else None)
    signals, rate = first.metadata.signals, float(first.metadata.fs)
    written = [signal.name or "" for signal in signals]
    names = headers.distinct(written)
    chosen = headers.choose_channels(request, names, range(len(names)), named=any(written))

    def blocks() -> Iterator[Block]:
        step = 4 * BLOCK_VALUES // len(names)  # each call parses the header again
        for start in range(0, length or 1, step):
            with _blaming_the_file("WFDB"):
                stop = min(start + step, length) if length else None
                values = wfdb.read_record(path, layout="uniform", start=start, stop=stop).signals.values
            yield Block(as_float32(values[:, chosen]), request.stamps(start, len(values), rate))

    channels = tuple(names[place] for place in chosen)
    details: dict[str, object] = {"units": [signals[place].units or "" for place in chosen]}
    recording = Recording(request.path, channels, blocks, request.remarks, rate, True, details=details)
    if path.with_suffix(".atr").is_file():
        with _blaming_the_file("WFDB"):
            notes = wfdb.read_annotations(path.with_suffix(".atr"))
        # A note such as "(AFIB" starts a rhythm, which lasts until the next.
        rhythms = [
            Interval(sample / (request.settings.rate or rate), None, read_name(note[1:]))
            for sample, note in zip(notes.sample, notes.aux_note, strict=True)
            if note.startswith("(")
        ]
        if rhythms:
            label_intervals(recording, rhythms)
    return recording


def read_edf(request: Request) -> Recording:
    pyedflib = _extra("pyedflib", "edf")

    @contextmanager
    def opened(annotations: int = pyedflib.DO_NOT_READ_ANNOTATIONS) -> Iterator[Any]:
        with _blaming_the_file("EDF"), pyedflib.EdfReader(str(request.path), annotations) as file:
            yield file

    with opened(pyedflib.READ_ALL_ANNOTATIONS) as file:
        names = headers.distinct(file.getSignalLabels())
        chosen = headers.choose_channels(request, names, range(len(names)), named=True)
        rates, lengths = file.getSampleFrequencies()[chosen], file.getNSamples()[chosen]
        details: dict[str, object] = {"units": [file.getPhysicalDimension(place) for place in chosen]}
        notes = list(zip(*file.readAnnotations(), strict=True))
    rate, length = float(rates.max()), int(lengths.max())
    if rates.min() < rate:
        request.remarks.note(f"Channels slower than {rate:g} Hz are interpolated to that rate.")

    def blocks() -> Iterator[Block]:
        step = BLOCK_VALUES // len(chosen)
        with opened() as file:
            for start in range(0, length, step):
                rows = np.arange(start, min(start + step, length))
                samples = np.empty((len(rows), len(chosen)), np.float32)
                for k, place in enumerate(chosen):
                    at = rows * (rates[k] / rate)
                    first, stop = int(at[0]), min(int(at[-1]) + 2, lengths[k])
                    values = file.readSignal(place, first, stop - first)
                    same = rates[k] == rate
                    samples[:, k] = (
                        values[: len(rows)] if same else np.interp(at, np.arange(first, stop), values)
                    )
                yield Block(samples, request.stamps(start, len(rows), rate))

    channels = tuple(names[place] for place in chosen)
    recording = Recording(request.path, channels, blocks, request.remarks, rate, True, details=details)
    if lasting := [Interval(at, at + lasts, read_name(text)) for at, lasts, text in notes if lasts > 0]:
        label_intervals(recording, lasting)
    return recording
