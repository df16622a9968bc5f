"""It runs a child that takes argv[1] MiB and ends, and then carries on as the rest of its arguments say."""

import os
import subprocess
import sys

subprocess.run([sys.executable, "-c", f"b'x' * ({sys.argv[1]} * 2**20)"], check=False)
if sys.argv[2:]:
    os.execv(sys.argv[2], sys.argv[2:])
