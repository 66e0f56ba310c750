"""A bridge as a user runs it, and the real things that it reads from, all confined to this machine."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tty

import numpy as np

from nodes.launch import free_port
from tests.pipeline import wait_for


class Bridge:
    def __init__(self, log, *words, **env):
        self._log = log
        with log.open("wb") as output:
            command = [sys.executable, "-m", "nodes", "bridge", *map(str, words)]
            self.process = subprocess.Popen(command, stderr=output, env=os.environ | env)

    @property
    def said(self):
        return self._log.read_text()

    def says(self, text, times=1):
        wait_for(lambda: self.said.count(text) >= times or self.process.poll() is not None)
        assert self.said.count(text) >= times, self.said
        return self

    def ends(self, status):
        assert self.process.wait(60) == status, self.said
        assert "Traceback" not in self.said
        return self.said

    def stop(self):
        self.process.terminate()
        return self.ends(0)


class Device:
    """A pseudo-terminal behind a fixed name, as udev gives a USB adapter."""

    def __init__(self, path):
        self.path = path

    def plug_in(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.path.symlink_to(os.ttyname(self._slave))
        return self

    def unplug(self):
        self.path.unlink()
        os.close(self._master)
        os.close(self._slave)

    def print(self, text):
        with open(self._master, "wb", closefd=False) as line:
            line.write(text.encode())


class Broker:
    def __init__(self, folder):
        self.folder, self.port, self._process = folder, free_port(), None
        self.address = f"127.0.0.1:{self.port}"

    def start(self, settings="allow_anonymous true"):
        config = self.folder / "mosquitto.conf"
        config.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n")
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "These tests need mosquitto."
        self._process = subprocess.Popen([program, "-c", config], stderr=subprocess.DEVNULL)
        wait_for(self._listens)
        return self

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def publish(self, topic, *payloads, qos=1, retain=False, **options):
        from paho.mqtt.publish import multiple

        multiple([(topic, payload, qos, retain) for payload in payloads], "127.0.0.1", self.port, **options)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def confine_lsl(folder):
    """Keeps discovery on loopback, on ports and in a session of our own. Call it before importing pylsl."""
    path = folder / "lsl_api.cfg"
    path.write_text(
        f"[ports]\nIPv6 = disable\nMulticastPort = {free_port()}\nBasePort = {free_port()}\nPortRange = 8\n"
        "[multicast]\nResolveScope = machine\nListenAddress = 127.0.0.1\nInterfaces = {127.0.0.1}\n"
        "MachineAddresses = {127.0.0.1}\nAddressesOverride = {127.0.0.1}\nTTLOverride = 0\n"
        f"[lab]\nKnownPeers = {{127.0.0.1}}\nSessionID = {os.urandom(8).hex()}\n[log]\nlevel = -2\n"
    )
    os.environ["LSLAPICFG"] = str(path)


def stored(running, sensor):
    """The time and the two channels of each sample that the pipeline has for this sensor."""
    rows = [row for row in running.export("samples") if row["sensor"] == sensor]
    return np.array([[float(row[name] or "nan") for name in ("time", "x", "y")] for row in rows])


def labels_of(running, sensor):
    return [row["label"] for row in running.export("labels") if row["sensor"] == sensor]
