"""What a new user meets first: the demo, the examples, and a light import."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder
from scipy.signal import hilbert

from nodes.cli import COMMANDS
from nodes.config import load_config
from stream import WindowClassifier
from stream.explanation.summary import summarise
from stream.simulator import RATE, Machine
from tests.pipeline import sigstream

ROOT = Path(__file__).parents[2]


def test_the_demo_learns_a_new_fault():
    command = [sys.executable, "-m", "nodes", "demo", "--seconds", "9", "--speed", "5"]
    summary = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    predicted, learnt = re.search(r"([\d,]+) windows predicted, ([\d,]+) learnt", summary).groups()
    assert int(predicted.replace(",", "")) > int(learnt.replace(",", "")) > 0
    assert "misalignment" in summary.partition("Accuracy")[2]


def test_the_command_introduces_itself():
    assert all(name in sigstream(expect=2).stderr for name in ("demo", "keygen"))
    assert re.fullmatch(r"sigstream \d\S+\n", sigstream("--version").stdout)
    assert "usage: sigstream status" in sigstream("status", "config.toml", "--jsno", expect=2).stderr


def test_a_summary_names_the_kind_that_the_default_stands_for():
    assert summarise(WindowClassifier())["kind"] == "rvfl"


def test_the_wheel_holds_every_file_of_both_packages(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    paths = [
        path for package in ("stream", "nodes") for path in (ROOT / package).rglob("*") if path.is_file()
    ]
    wanted = {path.relative_to(ROOT).as_posix() for path in paths if "__pycache__" not in path.parts}
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())


@pytest.mark.parametrize(
    "code",
    [
        "from stream import Publisher, Subscriber; assert 'msgspec' not in sys.modules",
        "import nodes.cli, nodes.commands.status, nodes.commands.label",
        "import nodes.dashboard.app",
    ],
)
def test_light_things_import_nothing_heavy(code):
    check = "assert not {'numba', 'scipy', 'river', 'pyarrow', 'rich'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"import sys; {code}; {check}"], check=True)


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.toml")), ids=lambda path: path.name)
def test_example_configs_load(path):
    assert load_config(path).signal.channels


def test_the_manual_has_every_command_and_no_dead_link():
    commands = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"`{name} " not in commands and f"`{name}`" not in commands] == []
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    links = [
        (page, link) for page in pages for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text("utf-8"))
    ]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_simulated_faults_show_where_physics_puts_them():
    def spectrum(values):
        return np.abs(np.fft.rfft(values - values.mean()))

    def run(condition):
        return Machine(seed=3).run(condition, int(RATE), severity=3).astype(float)  # a second: bins are hertz

    speed = spectrum(run("imbalance")[:, 0]).argmax()
    assert 20 < speed < 35
    assert spectrum(run("misalignment")[:, 2]).argmax() == pytest.approx(2 * speed, abs=2)
    ringing = np.diff(run("outer-race")[:, 1], n=2)
    assert spectrum(np.abs(hilbert(ringing))).argmax() == pytest.approx(3.6 * speed, rel=0.06)
