import pytest


@pytest.fixture
def store(tmp_path):
    """Where the command line looks by default."""
    return tmp_path / ".loadproof/runs"
