"""Signal settings that fit some recordings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_low

from stream import limits
from stream.errors import InputError
from stream.recordings import headers
from stream.recordings.cells import listed
from stream.recordings.formats import RATE_TOLERANCE, open_recordings
from stream.recordings.labels import name_label
from stream.recordings.recording import Recording
from stream.recordings.settings import RecordingSettings
from stream.recordings.summary import Summary, summarise
from stream.signal.settings import SignalSettings

WINDOW_SECONDS = 2.0
SHORTEST_WINDOW, LONGEST_WINDOW = 32, 2048
ASSUMED_RATE = 100.0
_SURVEYED_SAMPLES = 2_000_000  # of each file


@dataclass
class Proposal:
    signal: SignalSettings
    rate_known: bool
    settings: dict[str, object] = field(default_factory=dict)  # what `[recordings]` needs as well
    notes: list[str] = field(default_factory=list)


def propose(paths: Sequence[Path], settings: RecordingSettings) -> Proposal:
    surveys = [
        (recording, summarise(recording, _SURVEYED_SAMPLES)) for recording in open_recordings(paths, settings)
    ]
    recordings = [recording for recording, _ in surveys]
    notes = [f"{recording.path}: {remark}" for recording in recordings for remark in recording.remarks]
    channels = _shared_channels(recordings, notes)
    if isinstance(ignored := recordings[0].details.get("ignored"), dict):
        notes.append(f"Not taken as channels: {listed(list(ignored))}. `sigstream inspect` says why.")
    rates = [recording.rate for recording in recordings if recording.rate]
    rate = median_low(rates) if rates else ASSUMED_RATE
    if not rates:
        notes.append(f"No file states its rate, so the config assumes {rate:g} Hz. Set it with --rate.")
    window, hop = _window_and_hop(surveys, rate, limits.WINDOW_VALUES // len(channels))
    proposal = Proposal(SignalSettings(channels, rate, window, hop), bool(rates), notes=notes)
    if any(r.stamped and r.rate and abs(r.rate / rate - 1) > RATE_TOLERANCE for r in recordings):
        proposal.settings["resample"] = True
        notes.append(
            f"Rates run from {min(rates):g} to {max(rates):g} Hz. All will be resampled to {rate:g}."
        )
    if not any(summary.labels for _, summary in surveys):
        _label_by_name([recording.path for recording in recordings], settings, proposal)
    return proposal


def _shared_channels(recordings: list[Recording], notes: list[str]) -> tuple[str, ...]:
    first = recordings[0]
    shared = list(first.channels)
    for recording in recordings[1:]:
        header = headers.Header(recording.channels)
        if not (shared := [name for name in shared if header.find(name) is not None]):
            raise InputError(
                f"{recording.path} has the channels {listed(recording.channels)}, but {first.path} has "
                f"{listed(first.channels)}. Give recordings of one kind, or choose with --columns."
            )
    header = headers.Header(shared)
    others = {
        name: None for recording in recordings for name in recording.channels if header.find(name) is None
    }
    if others:
        notes.append(f"Left out {listed(list(others))}, which some recordings lack.")
    return tuple(shared)


def _window_and_hop(surveys: list[tuple[Recording, Summary]], rate: float, most: int) -> tuple[int, int]:
    """About two seconds, but short enough to fit into every class's usual stretch."""
    lengths: dict[str | None, list[int]] = defaultdict(list)
    for recording, summary in surveys:
        for label, length in summary.stretches:
            lengths[label].append(int(length * rate / (recording.rate or rate)))
    takes = {recording.details.get("take_length") for recording, _ in surveys}
    if len(takes) == 1 and isinstance(take := takes.pop(), int) and take <= most:
        return take, take
    if all(recording.series for recording, _ in surveys):
        each = sorted(length for found in lengths.values() for length in found)
        window = max(min(each[0], most), 1)
        return window, window if each[0] == each[-1] else max(window // 4, 1)
    usual = [_typical(found) for label, found in lengths.items() if label or len(lengths) == 1]
    # A class of single samples is an event. No window would fit it, so it does not shorten the others'.
    room = min((length for length in usual if length >= 8), default=max(usual))
    wanted = min(max(round(WINDOW_SECONDS * rate), SHORTEST_WINDOW), LONGEST_WINDOW, most)
    window = max(wanted if room >= wanted * 1.25 else room // 2, 1)
    return window, max(window // 4, 1)


def _typical(lengths: list[int]) -> int:
    """The length of the stretch that holds the middle sample, so that scraps do not count."""
    remaining = sum(lengths) / 2
    for length in sorted(lengths, reverse=True):
        if (remaining := remaining - length) <= 0:
            break
    return length


def _label_by_name(files: list[Path], settings: RecordingSettings, proposal: Proposal) -> None:
    for source in ("folder", "file"):
        labels = Counter(name_label(path, source) or "" for path in files)
        if len(labels) > 1 and not (settings.label_file or settings.label_from):
            proposal.settings["label_from"] = source
            proposal.notes.append(
                f"The files hold no labels, so each takes its {source}'s name: {listed(list(labels))}."
            )
            return
    proposal.notes.append(
        "The files hold no labels. To train, add --label-column, --label-file or --label-from."
    )
