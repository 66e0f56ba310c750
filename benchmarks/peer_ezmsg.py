"""The same load through ezmsg. It runs in the peers' environment, and prints one line of JSON.

The sensors and the reader share one process, as in our own benchmark, and the classifier has
another. `stock` gives each sensor a Window and a Spectrum unit, which keep the state of one stream,
and feeds them to one SGDDecoder. `batched` is one unit that does the same sums on all that is
waiting. Both are handed each labelled window ready cut, and store nothing.
"""

import argparse
import asyncio
import json
import time
from collections import deque

import ezmsg.core as ez
import numpy as np
from ezmsg.baseproc.util.message import SampleTriggerMessage
from ezmsg.core.graphserver import GraphServer
from ezmsg.learn.process.sgd import SGDDecoder
from ezmsg.sigproc.spectrum import Spectrum
from ezmsg.sigproc.window import Window
from ezmsg.util.messages.axisarray import AxisArray
from sklearn.linear_model import SGDClassifier

from benchmarks.load import Load, Shape

CLASSES = [f"class-{number}" for number in range(Shape().classes)]
AHEAD = 512  # windows sent and not yet heard of


def make_driver(shape, seconds, paced, outputs):
    """A unit's streams are class attributes, so the class is made for the number of sensors."""
    load = Load(shape)

    def message(sensor, first, count):
        axes = {"time": AxisArray.TimeAxis(shape.rate, offset=first / shape.rate)}
        samples = load.samples(sensor, first, count)
        return AxisArray(samples, dims=["time", "ch"], axes=axes, key=str(sensor))

    def lesson(sensor, first, label):
        samples, attrs = (
            load.samples(sensor, first, shape.window),
            {"trigger": SampleTriggerMessage(value=label)},
        )
        axes = {"win": AxisArray.TimeAxis(1.0), "time": AxisArray.TimeAxis(shape.rate)}
        return AxisArray(samples[None], dims=["win", "time", "ch"], axes=axes, attrs=attrs, stream_dim="win")

    async def until(self, heard):
        while self.heard < heard:
            self.news.clear()
            await self.news.wait()

    async def drive(self):
        streams = [getattr(self, f"OUT_{sensor % outputs}") for sensor in range(shape.sensors)]
        await asyncio.sleep(2)
        for sensor in range(2 * len(CLASSES)):
            yield self.LESSONS, lesson(sensor, 0, CLASSES[sensor % len(CLASSES)])
        await asyncio.sleep(2)  # an unfitted decoder drops its input, and gives no sign of being fitted
        sent = expected = 0
        began, heard, delays = None, 0, []
        due = warm = time.perf_counter() + 1
        while began is None or time.perf_counter() - began < seconds:
            window = (sent + shape.hop - shape.window) // shape.hop
            for sensor, stream in enumerate(streams):
                chunk = message(sensor, sent, shape.hop)
                if paced and window > 0:
                    due = max(due + 0.01, time.perf_counter())
                    await asyncio.sleep(due - time.perf_counter())
                start = time.perf_counter()
                yield stream, chunk
                expected += window >= 0
                await until(self, expected - (0 if paced else AHEAD))
                delays += [time.perf_counter() - start] * (began is not None)
                if window >= 0 and (label := load.label(sensor, window)):
                    yield self.LESSONS, lesson(sensor, window * shape.hop, label)
            sent += shape.hop
            if began is None and window > 0 and time.perf_counter() > warm:
                await until(self, expected)
                began, heard = time.perf_counter(), self.heard
        await until(self, expected)
        rate = (self.heard - heard) / (time.perf_counter() - began)
        print(json.dumps({"rate": rate, "delays": np.percentile(delays, [50, 99]).tolist()}), flush=True)
        raise ez.NormalTermination

    async def hear(self, verdicts):
        self.heard += len(verdicts.data)
        self.news.set()

    async def initialize(self):
        self.heard, self.news = 0, asyncio.Event()

    members = {f"OUT_{number}": ez.OutputStream(AxisArray) for number in range(outputs)}
    members["LESSONS"] = ez.OutputStream(AxisArray)
    for stream in members.values():
        drive = ez.publisher(stream)(drive)
    members["VERDICTS"] = ez.InputStream(AxisArray)
    members |= {"drive": drive, "hear": ez.subscriber(members["VERDICTS"])(hear), "initialize": initialize}
    return type(ez.Unit)("Driver", (ez.Unit,), members)()


class Batched(ez.Unit):
    CHUNKS = ez.InputStream(AxisArray)
    LESSONS = ez.InputStream(AxisArray)
    VERDICTS = ez.OutputStream(AxisArray)

    async def initialize(self):
        self.model, self.tails = SGDClassifier(loss="log_loss"), {}
        self.windows, self.lessons, self.news = [], [], asyncio.Event()

    @ez.subscriber(CHUNKS)
    async def on_chunk(self, chunk):
        tail = self.tails.setdefault(chunk.key, deque(maxlen=Shape.window // Shape.hop))
        tail.append(chunk.data.copy())
        if len(tail) == tail.maxlen:
            self.windows.append(np.concatenate(tail))
            self.news.set()

    @ez.subscriber(LESSONS)
    async def on_lesson(self, lesson):
        self.lessons.append((lesson.data[0].copy(), lesson.attrs["trigger"].value))

    @ez.publisher(VERDICTS)
    async def classify(self):
        fitted = 0.0
        while await self.news.wait():
            self.news.clear()
            if self.lessons and time.monotonic() - fitted > 0.2:
                (windows, labels), self.lessons = zip(*self.lessons, strict=True), []
                self.model.partial_fit(self.features(windows), labels, classes=CLASSES)
                fitted = time.monotonic()
            scores, self.windows = (
                self.features(self.windows) @ self.model.coef_.T + self.model.intercept_,
                [],
            )
            yield self.VERDICTS, AxisArray(scores, dims=["win", "labels"])

    @staticmethod
    def features(windows):
        spectra = np.fft.rfft(np.array(windows) * np.hamming(Shape.window)[:, None], axis=1)
        return np.log(np.abs(spectra) + 1e-9).reshape(len(spectra), -1)


class Stock(ez.Collection):
    LESSONS = ez.InputTopic(AxisArray)
    VERDICTS = ez.OutputTopic(AxisArray)
    LESSON_SPECTRUM = Spectrum()
    DECODER = SGDDecoder(loss="log_loss", label_weights=dict.fromkeys(CLASSES, 1.0))

    def network(self):
        links = [
            (self.LESSONS, self.LESSON_SPECTRUM.INPUT_SIGNAL),
            (self.LESSON_SPECTRUM.OUTPUT_SIGNAL, self.DECODER.INPUT_SAMPLE),
            (self.DECODER.OUTPUT_SIGNAL, self.VERDICTS),
        ]
        for window, spectrum in self.chains():
            links += [
                (window.OUTPUT_SIGNAL, spectrum.INPUT_SIGNAL),
                (spectrum.OUTPUT_SIGNAL, self.DECODER.INPUT_SIGNAL),
            ]
        return links

    def chains(self):
        units = self.components
        return [(units[name], units[f"{name}_SPECTRUM"]) for name in units if name[1:].isdigit()]


def make_stock(shape):
    members = {}
    for sensor in range(shape.sensors):
        lengths = {"window_dur": shape.window / shape.rate, "window_shift": shape.hop / shape.rate}
        members[f"W{sensor}"] = Window(newaxis="win", zero_pad_until="none", **lengths)
        members[f"W{sensor}_SPECTRUM"] = Spectrum()
    return type(Stock)("Fleet", (Stock,), members)()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("design", choices=("stock", "batched"))
    parser.add_argument("--sensors", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--paced", action="store_true", help="100 windows a second, one at a time")
    args = parser.parse_args()
    shape, stock = Shape(sensors=args.sensors), args.design == "stock"
    driver = make_driver(shape, args.seconds, args.paced, shape.sensors if stock else 1)
    stage = make_stock(shape) if stock else Batched()
    inputs = [window.INPUT_SIGNAL for window, _ in stage.chains()] if stock else [stage.CHUNKS]
    links = [(getattr(driver, f"OUT_{number}"), inlet) for number, inlet in enumerate(inputs)]
    links += [(driver.LESSONS, stage.LESSONS), (stage.VERDICTS, driver.VERDICTS)]
    server = GraphServer()  # our own, on any free port
    server.start(("127.0.0.1", 0))
    ez.run(
        DRIVER=driver,
        STAGE=stage,
        connections=links,
        process_components=[stage],
        graph_address=server.address,
    )
    server.stop()


if __name__ == "__main__":
    main()
