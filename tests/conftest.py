import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.running")

from tests.running import SERVER, Loadproof, Server  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])
# A shell starts a background job with Ctrl-C ignored, which the programs that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def server():
    with subprocess.Popen([sys.executable, SERVER], stdout=subprocess.PIPE, env={"PORT": "0"}) as process:
        yield Server(process)
        process.kill()


@pytest.fixture
def loadproof(tmp_path):
    """The command line, in an empty folder. Whatever a test does, nothing may be left behind."""
    with Loadproof(tmp_path) as runner:
        yield runner
