import pytest

from tests.pipeline import Pipeline


@pytest.fixture(scope="module")
def shared_pipeline(tmp_path_factory):
    """Like `pipeline`, but it lasts for the module, because starting one costs more than most tests."""
    made = []

    def make(**settings):
        made.append(Pipeline(tmp_path_factory.mktemp("shared"), **settings))
        return made[-1]

    yield make
    for one in made:
        one.close()
