"""Lines from a serial port."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import serial

from nodes.bridges.relay import RETRY, LineRelay, Relay
from stream.errors import InputError
from stream.recordings.lines import LONGEST_LINE

_LISTEN = 0.1  # seconds; a device that is silent for this long is not in the middle of a line
_GARBLED_LINES = 5


def bridge(args: argparse.Namespace, relay: Relay) -> None:
    lines = LineRelay(relay, args.sensor or Path(args.port).name, args.port)
    try:
        while True:
            try:
                with _open(args.port, args.baud) as port:
                    for whole in _whole_lines(port, relay):
                        lines.feed(whole)
                        if lines.parser.bad >= _GARBLED_LINES and not lines.parser.good:
                            relay.say(
                                f"If the lines are garbled, the device's speed is not --baud {args.baud}."
                            )
            except OSError as error:
                relay.say(f"Waiting for {args.port}: {error.strerror or error}")
                time.sleep(RETRY)
    finally:
        lines.finish()


def _open(name: str, baud: int) -> serial.Serial:
    try:
        # Two readers of one port would each get half of its bytes.
        return serial.serial_for_url(name, baud, timeout=_LISTEN, exclusive=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} cannot be opened at --baud {baud}: {error}.") from None


def _whole_lines(port: serial.Serial, relay: Relay) -> Iterator[bytes]:
    """A line that is cut off at either end could pass for other values, so it is left out."""
    pending = port.read(1)
    joined_midway = bool(pending)
    relay.say(f"Reading {port.port} at {port.baudrate} baud.")
    while True:
        pending += port.read(port.in_waiting or 1)
        end = max(pending.rfind(b"\n"), pending.rfind(b"\r")) + 1
        if end:
            whole, pending = pending[:end], pending[end:]
            yield b"".join(whole.splitlines(keepends=True)[1:]) if joined_midway else whole
            joined_midway = False
        elif len(pending) > LONGEST_LINE:
            relay.say(f"{port.port} sends no line ends. Print one sample a line.")
            pending, joined_midway = b"", True
