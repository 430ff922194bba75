from contextlib import ExitStack

import pytest

from tests.support.api import Api
from tests.support.in_process import InProcess


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def api(http, stream):
    """A fresh name on the shared server."""
    return Api(http, stream)


@pytest.fixture
def twin(http, stream):
    """A second one, to compare with."""
    return Api(http, f"{stream}-twin")


@pytest.fixture
def in_process(tmp_path):
    """Makes APIs without a worker. Those of one test share a data folder, unless given another store."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(InProcess(**{"data_dir": tmp_path} | options))
