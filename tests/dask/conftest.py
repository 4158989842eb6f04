import dask
import pytest
from distributed import Client

from coterie._cli.scheduler import local_cluster
from tests._cli.conftest import coterie  # noqa: F401


@pytest.fixture(scope="package")
def workers():
    """Two worker processes on the loopback address."""
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def on_workers(workers):
    workers.wait_for_workers(2)
    with dask.config.set(scheduler=workers):
        yield workers


@pytest.fixture
def in_process():
    with dask.config.set(scheduler="sync"):
        yield
