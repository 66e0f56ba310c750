"""The units and the container's files. Their commands are run as written, in a folder and on free ports."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from nodes.config import load_config
from nodes.launch import free_port

DEPLOY = Path(__file__).parents[2] / "deploy"
needs_systemd = pytest.mark.skipif(
    not shutil.which("systemd-analyze") and not os.environ.get("CI"), reason="systemd is not installed"
)


def relocated(name, root):
    text = (DEPLOY / name).read_text().replace("/opt/sigstream/bin", str(Path(sys.executable).parent))
    return re.sub("/(etc|var/lib|var/cache)/sigstream", str(root), text)


def install_config(name, root):
    text = re.sub(r'[\d.]+:\d+"', lambda _: f'127.0.0.1:{free_port()}"', relocated(name, root))
    (root / "config.toml").write_text(text)
    return load_config(root / "config.toml")


def setting(unit, name):
    return re.findall(f"^{name}=-?(.*)", unit, re.MULTILINE)[-1]


@needs_systemd
@pytest.mark.parametrize("drop_in", [None, "front.conf", "shard.conf"])
def test_systemd_accepts_the_unit_and_finds_it_well_confined(tmp_path, drop_in):
    unit = tmp_path / "sigstream.service"
    unit.write_text(relocated("systemd/sigstream.service", tmp_path))
    if drop_in:
        (tmp_path / "sigstream.service.d").mkdir()
        (tmp_path / "sigstream.service.d" / drop_in).write_text(relocated(f"systemd/{drop_in}", tmp_path))
    verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verdict.returncode == 0, verdict.stderr
    assert "sigstream" not in verdict.stderr  # a misspelt key is only a warning
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=15", unit], check=True)


def test_the_units_commands_report_readiness_feed_the_watchdog_and_stop(tmp_path):
    unit, _ = (
        relocated("systemd/sigstream.service", tmp_path),
        install_config("systemd/config.toml", tmp_path),
    )
    subprocess.run(shlex.split(setting(unit, "ExecStartPre")), check=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(120)

        def await_message(text):
            while text not in systemd.recv(256).decode().splitlines():
                pass

        service = subprocess.Popen(
            shlex.split(setting(unit, "ExecStart")), env={"NOTIFY_SOCKET": str(tmp_path / "notify")}
        )
        try:
            await_message("READY=1")
            await_message("WATCHDOG=1")
            service.terminate()
            await_message("STOPPING=1")
        finally:
            service.terminate()
            assert service.wait() == 0


def test_compose_publishes_every_port_that_the_config_opens():
    endpoints = load_config(DEPLOY / "docker/config.toml").endpoints
    compose = (DEPLOY / "docker/compose.yaml").read_text()
    first, last = map(int, re.search(r'"(\d+)-(\d+):\1-\2"', compose).groups())
    assert endpoints.history
    assert {int(a.rpartition(":")[2]) for a in endpoints.sockets.values()} == set(range(first, last + 1))
    http = endpoints.http.rpartition(":")[2]
    assert f'"127.0.0.1:{http}:{http}"' in compose
    assert f'"pipeline:{http}"' in (DEPLOY / "docker/prometheus.yml").read_text()


def test_the_containers_token_reads_every_metric_that_an_alert_names(pipeline):
    running = pipeline(start=False)
    config = install_config("docker/config.toml", running.folder)
    running.command("keygen")
    running.start().command("status")
    token = re.search(r"command: \[(\S+token),", relocated("docker/compose.yaml", running.folder))[1]
    headers = {"Authorization": f"Bearer {Path(token).read_text().strip()}"}
    with urllib.request.urlopen(
        urllib.request.Request(f"http://{config.endpoints.http}/metrics", headers=headers)
    ) as answer:
        served = set(re.findall(r"^\w+", answer.read().decode(), re.MULTILINE))
    named = set(re.findall(r"sigstream_\w+", (DEPLOY / "docker/alerts.yml").read_text()))
    assert named and named <= served
