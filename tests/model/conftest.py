import numpy as np
import pytest
import scipy.linalg  # noqa: F401  (loaded now, so that the thread limit reaches its BLAS)
from threadpoolctl import threadpool_limits


@pytest.fixture
def rng():
    """Seeded. A test that takes it also runs on one thread, which is quicker for such small matrices."""
    with threadpool_limits(1):
        yield np.random.default_rng(0)
