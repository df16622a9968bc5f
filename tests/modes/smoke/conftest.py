import subprocess
import sys

import pytest

from tests.modes.smoke.plans import RELEASE
from tests.running import Server


@pytest.fixture
def release():
    with subprocess.Popen([sys.executable, RELEASE], stdout=subprocess.PIPE, env={"PORT": "0"}) as process:
        yield Server(process)
        process.kill()
