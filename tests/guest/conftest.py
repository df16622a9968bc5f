import pytest

from tests.guest.hosting import Host


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as each:
        yield each
