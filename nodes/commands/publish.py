"""`sigstream publish`: send a recording, or the lines of standard input."""

import argparse
import math
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nodes.reading import (
    Progress,
    add_reading_flags,
    comma_list,
    counted,
    new_signal_settings,
    tell,
    tell_remarks,
)
from stream.errors import InputError

if TYPE_CHECKING:
    from nodes.config import Config
    from stream.client.publisher import Publisher
    from stream.recordings.recording import Block, Recording
    from stream.recordings.replay import Event

TICK = 0.02  # seconds between the chunks of a paced replay
LABEL_TICK = 1.0  # and between the parts of a long label
FLAT_OUT_VALUES = 2**15  # in one chunk; small enough not to hold up other sensors
UNCONFIRMED_VALUES = 2**23  # every sensor has a buffer of its own, so this bounds their sum


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG")
    parser.add_argument("recording", metavar="RECORDING", help="a file, or - for lines on standard input")
    parser.add_argument("--sensor", metavar="NAME", help="by default the file's sensor column, or its name")
    parser.add_argument(
        "--speed", type=float, metavar="X", help="times real time; 0 is flat out (default: 1, or 0 for -)"
    )
    parser.add_argument("--no-labels", action="store_true", help="send the samples alone")
    parser.add_argument("--channels", type=comma_list, metavar="A,B,...", help="supply only these channels")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nodes.config import load_config
    from stream.signal.settings import check_source
    from stream.wire.names import check_name

    config = load_config(args.config)
    if args.speed is None:
        args.speed = 0.0 if args.recording == "-" else 1.0
    if not 0 <= args.speed < math.inf:
        raise InputError(f"--speed must be 0 or more, not {args.speed:g}.")
    if args.sensor is not None:
        check_name(args.sensor, "sensor")
    check_source(config.signal, len(args.channels or config.signal.channels), None, args.channels)
    _send(_input_events(args, config) if args.recording == "-" else _file_events(args, config), args, config)


def _rows(args: argparse.Namespace, config: "Config", rate: float) -> int:
    most = max(1, FLAT_OUT_VALUES // len(config.signal.channels))
    return max(1, round(min(rate * args.speed * TICK, most))) if args.speed else most


def _file_events(args: argparse.Namespace, config: "Config") -> "Iterator[Event]":
    from stream.recordings.formats import open_recording
    from stream.recordings.replay import replay

    settings = new_signal_settings(args, config)
    # The config's way of naming training files must not turn today.csv into a class called "today".
    if settings.label_from and not args.label_from:
        settings = replace(settings, label_from=None, label_pattern=None)
    if args.no_labels and not config.signal.events:
        settings = replace(settings, label_file=None)
    elif settings.label_file and "{stem}" not in settings.label_file and not args.label_file:
        tell("The config's label file may be another recording's. To send its labels, give --label-file.")
        settings = replace(settings, label_file=None)
    recording = open_recording(Path(args.recording), settings, config.signal, args.channels)
    if args.sensor:
        _choose_sensor(recording, args.sensor)
    rows = _rows(args, config, recording.rate or config.signal.rate)
    yield from replay(recording, config.signal, rows, args.speed * LABEL_TICK)
    if recording.untidy and not args.channels:
        # The pipeline counts gaps and repeats only later, so the same code counts them here.
        from stream.recordings.windows import runs_of

        deque(runs_of(recording, config.signal), 0)
    tell_remarks(recording)


def _choose_sensor(recording: "Recording", sensor: str) -> None:
    """Name the recording's one sensor, or pick one of its several."""
    import numpy as np

    from stream.recordings.cells import listed
    from stream.recordings.summary import summarise

    names = list(summarise(recording).sensors) if "sensor_column" in recording.details else []
    read, default = recording.read, recording.sensor
    if len(names) > 1 and sensor not in names:
        raise InputError(
            f"{recording.path} holds the sensors {listed(names)}. Give --sensor one of them, or leave it "
            "out to send them all."
        )

    def blocks() -> "Iterator[Block]":
        for block in read():
            if block.sensors and len(names) > 1:
                mine = np.array([(name or default) == sensor for name in block.sensors.names])
                block = block.take(mine[block.sensors.codes])
            yield replace(block, sensors=None)

    recording.read, recording.sensor = blocks, sensor


def _input_events(args: argparse.Namespace, config: "Config") -> "Iterator[Event]":
    from stream.recordings.lines import LineParser
    from stream.recordings.live import LinePlayer

    settings = new_signal_settings(args, config)
    parser = LineParser(args.channels or config.signal.channels, settings)
    rows = _rows(args, config, settings.rate or config.signal.rate)
    player = LinePlayer(config.signal, args.sensor, settings.rate, rows)
    # read1 returns whatever has come, so a live line leaves at once and a piped file goes in blocks.
    while data := sys.stdin.buffer.read1(2**20):  # type: ignore[union-attr]
        yield from player.play(parser.feed(data), time.time())
        for complaint in parser.complaints() + player.complaints():
            tell(complaint)
    yield from player.play(parser.finish(), time.time())
    yield from player.finish()
    for complaint in parser.complaints():
        tell(complaint)
    if parser.bad and not parser.good:
        raise InputError("No line could be read, for the reasons above.")
    if parser.bad:
        tell(f"Skipped {counted(parser.bad, 'bad line')}.")


def _send(events: "Iterable[Event]", args: argparse.Namespace, config: "Config") -> None:
    from nodes.clients import open_publisher
    from stream.recordings.replay import Marker, Samples, Span

    publishers: dict[str, Publisher] = {}
    pace, progress, samples, labels = _Pace(args.speed), Progress(30), 0, set[str]()
    unconfirmed = 0
    with ExitStack() as stack:
        for event in events:
            if isinstance(event, Samples) and event.sensor not in publishers:
                opened = open_publisher(
                    config, event.sensor, event.chunk.rate, args.channels, wait=bool(publishers)
                )
                publishers[event.sensor] = stack.enter_context(opened)
            publisher = publishers[event.sensor]
            match event:
                case Samples(chunk=chunk):
                    pace.wait(event.sensor, len(chunk.samples) / (chunk.rate or config.signal.rate))
                    publisher.send(chunk.samples, chunk.t0, chunk.times)
                    samples += len(chunk.samples)
                    if (unconfirmed := unconfirmed + chunk.samples.size) > UNCONFIRMED_VALUES:
                        unconfirmed = 0
                        for each in publishers.values():
                            each.flush()
                    progress.update(f"Sent {counted(samples, 'sample')}.")
                case Marker():
                    publisher.mark(event.time)
                case Span() if not args.no_labels:
                    publisher.label(event.label, event.start, event.end)
                    labels.add(event.label)
    taught = f", with labels for {counted(len(labels), 'class', 'classes')}" if labels else ""
    tell(f"Stored {counted(samples, 'sample')} of {counted(len(publishers), 'sensor')}{taught}.")


class _Pace:
    """Holds each chunk until its last sample is due. Gaps in a recording take no time."""

    def __init__(self, speed: float) -> None:
        self._speed = speed
        self._due: dict[str, float] = {}

    def wait(self, sensor: str, seconds: float) -> None:
        if self._speed:
            self._due[sensor] = self._due.get(sensor, time.monotonic()) + seconds / self._speed
            time.sleep(max(self._due[sensor] - time.monotonic(), 0))
