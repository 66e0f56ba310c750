"""JSON or CSV payloads from an MQTT broker."""

import argparse
import os
import queue
import ssl
import sys
from codecs import BOM_UTF8
from collections import OrderedDict, defaultdict
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec
import numpy as np
from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

from nodes.bridges.relay import MOST_SENSORS, LineRelay, Relay
from stream import limits
from stream.errors import InputError
from stream.recordings.recording import as_float32
from stream.recordings.replay import Samples
from stream.signal.pieces import Chunk

PASSWORD = "SIGSTREAM_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_BACKLOG = 2000  # messages; beyond that, the broker has to keep them
_KEEPALIVE, _LONGEST_RETRY = 15, 4  # seconds
_WRONG_LOGIN = ("Bad user name or password", "Not authorized")


class _Block(msgspec.Struct):
    """The wire format's samples, as JSON."""

    samples: list[list[float | None]]
    t0: float | None = None
    times: list[float] | None = None
    sensor: str | None = None


def bridge(args: argparse.Namespace, relay: Relay) -> None:
    broker, topics = _Broker(args, relay), _Topics(args, relay)
    try:
        while True:
            topics.publish(broker.take(wait=True))
    finally:
        topics.publish(broker.close())
        topics.finish()


class _Broker:
    """The connection. It has its own thread, which keeps it alive and makes it again."""

    def __init__(self, args: argparse.Namespace, relay: Relay) -> None:
        self._relay, self._filters, self._ever_connected = relay, args.topics, False
        self._inbox: queue.Queue[MQTTMessage | InputError] = queue.Queue(_BACKLOG)
        self._closing = False
        try:
            url = urlsplit(args.broker if "://" in args.broker else f"mqtt://{args.broker}")
            host, port = url.hostname, url.port or _PORTS[url.scheme]
        except (ValueError, KeyError):
            host = None
        if not host or url.scheme not in _PORTS or url.path.strip("/"):
            raise InputError("Give the broker as HOST, HOST:PORT or mqtts://USER@HOST:PORT, then the topics.")
        if url.password is not None:
            raise InputError(f"Others can read a password on the command line. Put it in {PASSWORD}.")
        if args.ca_file and url.scheme != "mqtts":
            raise InputError("--ca-file is for an encrypted connection. Write the broker as mqtts://HOST.")
        self._name = f"{host}:{port}"
        client = Client(CallbackAPIVersion.VERSION2, args.client_id, clean_session=not args.client_id)
        if url.username:
            client.username_pw_set(unquote(url.username), os.environ.get(PASSWORD))
        if url.scheme == "mqtts":
            try:
                client.tls_set(args.ca_file)
            except OSError as error:
                raise InputError(f"--ca-file {args.ca_file} gives no PEM certificate: {error}.") from None
        client.on_connect, client.on_subscribe, client.on_message = (
            self._connected,
            self._subscribed,
            self._heard,
        )
        client.on_connect_fail, client.on_disconnect = self._unreachable, self._disconnected
        client.reconnect_delay_set(1, _LONGEST_RETRY)
        client.connect_async(host, port, _KEEPALIVE)
        client.loop_start()
        self._client = client

    def take(self, wait: bool) -> list[MQTTMessage]:
        messages: list[MQTTMessage] = []
        with suppress(queue.Empty):
            while len(messages) < _BACKLOG:
                if isinstance(item := self._inbox.get(wait and not messages), InputError):
                    raise item
                messages.append(item)
        return messages

    def close(self) -> list[MQTTMessage]:
        """Returns what has come but was not taken, for the broker will not send it again."""
        self._closing, self._inbox.maxsize = True, 0
        self._client.disconnect()
        messages = self.take(wait=False)
        self._client.loop_stop()
        return messages + self.take(wait=False)

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if not reason.is_failure:
            self._ever_connected = True
            try:
                client.subscribe([(topic, 1) for topic in self._filters])
            except ValueError:
                self._inbox.put(InputError("A topic is malformed. + and # stand for whole levels, # last."))
        elif str(reason) in _WRONG_LOGIN and not self._ever_connected:
            fix = f"Write the broker as USER@HOST, and put the password in {PASSWORD}."
            self._inbox.put(InputError(f"{self._name} refused the login: {reason}. {fix}"))
        else:
            self._relay.say(f"Waiting for {self._name}: {reason}.")

    def _subscribed(self, _client: Client, _data: Any, _id: int, reasons: Any, _properties: Any) -> None:
        refused = [topic for topic, reason in zip(self._filters, reasons, strict=False) if reason.is_failure]
        if refused:
            self._inbox.put(InputError(f"{self._name} does not let this user read {refused[0]!r}."))
        else:
            self._relay.say(f"Reading {', '.join(self._filters)} from {self._name}.")

    def _heard(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if len(message.payload) > limits.LIST_BYTES:
            self._relay.say(f"{message.topic}: Skipped a payload of over {limits.LIST_BYTES >> 20} MiB.")
        elif not message.retain:  # that is an old sample, which comes again at every connection
            self._inbox.put(message)

    def _unreachable(self, *_: Any) -> None:
        error = sys.exception()  # paho calls this while it handles the error
        fix = " Name its authority with --ca-file." if isinstance(error, ssl.SSLCertVerificationError) else ""
        self._relay.say(f"Waiting for {self._name}: {str(error).rstrip('.')}.{fix}")

    def _disconnected(self, *_: Any) -> None:
        if not self._closing:
            self._relay.say(f"Waiting for {self._name}: it closed the connection.")


class _Topics:
    """Each topic is one device, with its own header and labels."""

    def __init__(self, args: argparse.Namespace, relay: Relay) -> None:
        self._relay, self._filters, self._sensor = relay, args.topics, args.sensor
        self._lines: OrderedDict[str, LineRelay] = OrderedDict()

    def publish(self, messages: list[MQTTMessage]) -> None:
        gathered = defaultdict[str, list[bytes]](list)
        for message in messages:
            topic, payload = message.topic, bytes(message.payload).removeprefix(BOM_UTF8).strip(b" \r\n\0")
            if payload.startswith(b"{") and b'"samples"' in payload:
                self._feed(topic, gathered.pop(topic, []))
                self._send_block(topic, payload)
            else:
                gathered[topic] += _as_lines(payload)
        for topic, lines in gathered.items():
            self._feed(topic, lines)

    def finish(self) -> None:
        for lines in self._lines.values():
            lines.finish()

    def _feed(self, topic: str, lines: list[bytes]) -> None:
        if not lines:
            return
        if topic not in self._lines:
            self._lines[topic] = LineRelay(self._relay, self._sensor_of(topic), topic)
            if len(self._lines) > MOST_SENSORS:
                self._lines.popitem(last=False)[1].finish()
        self._lines.move_to_end(topic)
        self._lines[topic].feed(b"\n".join([*lines, b""]))

    def _send_block(self, topic: str, payload: bytes) -> None:
        try:
            block = msgspec.json.decode(payload, type=_Block)
            samples = as_float32(np.array(block.samples, np.float64))
        except (ValueError, RecursionError) as error:
            self._relay.say(f"{topic}: Skipped a payload. Its samples must be rows of numbers: {error}")
            return
        times = None if block.times is None else np.array(block.times)
        self._relay.send(
            [Samples(block.sensor or self._sensor_of(topic), Chunk(samples, 0, block.t0, times))]
        )

    def _sensor_of(self, topic: str) -> str:
        """What the wildcards stand for, so that plant/+/shake names pump-1. With none, the topic."""
        levels = topic.split("/")
        pattern = next((one for one in self._filters if topic_matches_sub(one, topic)), "").split("/")
        wild = [level for level, part in zip(levels, pattern, strict=False) if part == "+"]
        wild += levels[len(pattern) - 1 :] if pattern[-1] == "#" else []
        return self._sensor or "/".join(wild) or topic


def _as_lines(payload: bytes) -> list[bytes]:
    """JSON may be spread over lines, or be a list of samples. The parser wants one sample a line."""
    if not payload.startswith((b"{", b"[")) or (payload.startswith(b"{") and b"\n" not in payload):
        return [payload]
    try:
        compact = msgspec.json.format(payload, indent=-1)
        if compact.startswith((b"[[", b"[{")):
            return [bytes(sample) for sample in msgspec.json.decode(compact, type=list[msgspec.Raw])]
    except (ValueError, RecursionError):
        return [payload]  # several documents, one a line; or else the parser will name the fault
    return [compact]
