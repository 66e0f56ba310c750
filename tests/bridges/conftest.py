import pytest

from tests.bridges.rigs import Bridge, Broker
from tests.pipeline import Pipeline


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    """One pipeline for all the bridges. Each test has sensors of its own."""
    shared = Pipeline(tmp_path_factory.mktemp("bridged")).start()
    yield shared
    shared.close()


@pytest.fixture
def bridge(tmp_path):
    made = []

    def make(kind, config, *words, **env):
        made.append(Bridge(tmp_path / f"bridge-{len(made)}.log", kind, config, *words, **env))
        return made[-1]

    yield make
    for one in made:
        one.process.kill()
        one.process.wait()


@pytest.fixture
def broker(tmp_path):
    made = Broker(tmp_path)
    yield made
    made.stop()
