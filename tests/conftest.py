import os

import pytest

from tests.pipeline import Pipeline

# Tests run side by side, and each small matrix product would otherwise wake a pool of threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def pipeline(tmp_path):
    """Call it as `Pipeline` is called, less the folder, to get running daemons. They stop with the test."""
    made = []

    def make(start=True, **settings):
        made.append(Pipeline(tmp_path / f"pipeline-{len(made)}", **settings))
        return made[-1].start() if start else made[-1]

    yield make
    for one in made:
        one.close()
