"""`sigstream bridge`: publish what a serial port, an MQTT broker or an LSL stream delivers."""

import argparse
import math
import signal
from contextlib import closing, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from nodes.reading import add_reading_flags, comma_list, new_signal_settings, reading_settings, tell
from stream.errors import InputError

_PACKAGES = {"serial": "serial", "mqtt": "paho", "lsl": "pylsl"}


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", required=True)

    serial = _add_kind(kinds.add_parser("serial", help="lines of text from a serial port"), "the port's name")
    serial.add_argument("port", metavar="PORT", help="such as /dev/ttyUSB0 or COM3")
    serial.add_argument("--baud", type=int, default=115200, metavar="N", help="default: 115200")
    add_reading_flags(serial)

    mqtt = _add_kind(kinds.add_parser("mqtt", help="JSON or CSV payloads"), "what the wildcards stand for")
    mqtt.add_argument("broker", metavar="BROKER", help="HOST, HOST:PORT or mqtts://USER@HOST:PORT")
    mqtt.add_argument("topics", nargs="+", metavar="TOPIC", help="such as 'plant/+/vibration'")
    mqtt.add_argument("--client-id", default="", metavar="ID", help="have the broker keep messages meanwhile")
    mqtt.add_argument("--ca-file", metavar="FILE", help="the authority that signed the broker's certificate")
    add_reading_flags(mqtt)

    lsl = _add_kind(kinds.add_parser("lsl", help="a Lab Streaming Layer stream"), "STREAM")
    lsl.add_argument("stream", metavar="STREAM", help="its name or source id")
    lsl.add_argument("--markers", metavar="STREAM", help="a stream whose markers become labels")
    lsl.add_argument("--label-seconds", type=_seconds, metavar="S", help="by default, until the next marker")
    lsl.add_argument("--end-marker", metavar="TEXT", help="the marker that ends a label and starts none")
    lsl.add_argument("--columns", type=comma_list, metavar="A,B,...", help="the stream's channels to read")
    lsl.add_argument("--rate", type=float, metavar="HZ", help="by default the stream's nominal rate")


def _add_kind(parser: argparse.ArgumentParser, default_sensor: str) -> argparse.ArgumentParser:
    parser.add_argument("config", type=Path, metavar="CONFIG")
    parser.add_argument("--sensor", metavar="NAME", help=f"by default {default_sensor}")
    parser.add_argument("--channels", type=comma_list, metavar="A,B,...", help="supply only these channels")
    parser.add_argument("--spool", type=Path, metavar="FOLDER", help="keep unsent messages on disk, here")
    return parser


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")


def run(args: argparse.Namespace) -> None:
    from nodes.bridges.relay import Relay
    from nodes.clients import ask
    from nodes.config import load_config
    from stream.signal.settings import check_source
    from stream.wire.names import check_name

    if not find_spec(_PACKAGES[args.kind]):
        raise InputError(f"This bridge is an extra. Run: pip install 'sigstream[{args.kind}]'")
    config = load_config(args.config)
    # A stream describes itself, so what the config says about files does not apply to it.
    reading = reading_settings(args) if args.kind == "lsl" else new_signal_settings(args, config)
    check_source(config.signal, len(args.channels or config.signal.channels), reading.rate, args.channels)
    if args.sensor is not None:
        check_name(args.sensor, "sensor")
    if args.spool:
        args.spool.mkdir(parents=True, exist_ok=True)
    try:
        ask(config, "hello", timeout=1.0)
    except ConnectionError as error:
        tell(f"{error} Samples are kept until it answers.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(Relay(config, args.channels, reading, args.spool)) as relay, suppress(KeyboardInterrupt):
        import_module(f"nodes.bridges.{args.kind}").bridge(args, relay)
