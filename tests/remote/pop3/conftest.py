import pytest

from tests.support.proxy import Proxy


@pytest.fixture
def proxy(tmp_path):
    with Proxy(tmp_path / "data") as running:
        yield running
