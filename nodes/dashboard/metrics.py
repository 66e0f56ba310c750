"""The pipeline's figures for Prometheus. No label names a sensor, so the series stay few at any scale."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from nodes.dashboard.pipeline import read_requests, read_status
from nodes.queries.fleet import sensors_now
from nodes.reader import Reader

MEDIA_TYPE = CONTENT_TYPE_PLAIN_0_0_4

# By their keys in the status.
_COUNTERS = {
    "windows_predicted": "Windows that have had their prediction.",
    "windows_learnt": "Windows that labels have taught the model.",
    "windows_unlearnt": "Windows that corrections have taken back.",
    "messages_rejected": "Messages that were refused.",
}
_GAUGES = {
    "windows_scored": "Predictions that a later label has tested. Erasing the label lowers it.",
    "windows_correct": "Those of the tested predictions that were right.",
    "batches_waiting": "Stored batches that the workers have not finished.",
    "learner_behind": "1 while labels or predictions wait for the learner.",
    "model_version": "The live model's version.",
    "model_frozen": "1 while the live model is frozen.",
    "stored_bytes": "The size of the stores.",
}
_CONDITIONS = ("stale", "problem", "unknown")


def read_metrics(reader: Reader) -> bytes:
    return generate_latest(_Collector(reader))


@dataclass
class _Collector:
    reader: Reader

    def collect(self) -> Iterator[Metric]:
        up = "sigstream_up", "1 when every node is up and data is accepted."
        try:
            status, requests = read_status(self.reader), read_requests(self.reader)["requests"]
            sensors = [sensor for part in self.reader.gather(sensors_now, "") for sensor in part]
        except ConnectionError:
            yield GaugeMetricFamily(*up, 0)
            return
        yield GaugeMetricFamily(*up, status["ok"])
        # Without one shard's part a total would fall, and Prometheus would take that for a restart.
        if all(node["role"] != "shard" for node in status["nodes"]):
            for name, meaning in _COUNTERS.items():
                yield CounterMetricFamily(f"sigstream_{name}", meaning, status[name])
        for name, meaning in _GAUGES.items():
            yield GaugeMetricFamily(f"sigstream_{name}", meaning, status[name])
        yield GaugeMetricFamily("sigstream_label_requests", "Requests in the queue.", len(requests))
        yield GaugeMetricFamily("sigstream_sensors", "Sensors that are remembered.", status["sensor_count"])
        nodes = {node["name"]: node["up"] and not node["fault"] for node in status["nodes"]}
        yield _by("node_up", "1 when the node is up and has no fault.", "node", nodes)
        states = Counter(s["state"] for s in sensors if s["state"] is not None and not s["stale"])
        yield _by("sensors_in_state", "Live sensors, by their steady state.", "state", states)
        troubled = {name: sum(bool(sensor[name]) for sensor in sensors) for name in _CONDITIONS}
        yield _by("sensors_in_condition", "Sensors that need attention, by cause.", "condition", troubled)
        raised = Counter({rule.name: 0 for rule in self.reader.home.config.alerts})
        raised.update(rule for sensor in sensors for rule in sensor["alerts"])
        yield _by("alerts_raised", "Sensors on which the rule's alert is raised.", "rule", raised)


def _by(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"sigstream_{name}", meaning, labels=[label])
    for key, value in sorted(values.items()):
        family.add_metric([key], value)
    return family
