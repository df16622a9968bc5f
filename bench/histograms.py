"""Why the hot path has its own histogram: the cost of a sample in it, and in hdrhistogram."""

import time
from random import Random

from hdrh.histogram import HdrHistogram

from loadproof.evidence.traffic import Stage
from loadproof.traffic.folding import Folder, pack_sample

_BATCH = 4096
_BATCHES = 100


def microseconds_a_sample() -> tuple[float, float]:
    """Ours, then hdrhistogram's. Each sample has three times: from due, without lag, and the lag."""
    random = Random(1)
    samples = [(0, at / 1e4, at / 1e4 + 1e-4, at / 1e4 + 2e-4 + random.expovariate(500)) for at in range(_BATCH)]
    folder = Folder([Stage(0, 10, 1, 1, "baseline")], 1, 1, 0.0, closed=True)
    began = time.process_time()
    for _ in range(_BATCHES):
        folder.fold(b"".join([pack_sample(*sample) for sample in samples]), ())
    ours = time.process_time() - began

    latency, unlagged, lag = (HdrHistogram(1, 3_600_000_000, 2) for _ in range(3))
    began = time.process_time()
    for _ in range(_BATCHES):
        for _, due, sent, end in samples:
            latency.record_value(int((end - due) * 1e6))
            unlagged.record_value(int((end - sent) * 1e6))
            lag.record_value(int((sent - due) * 1e6))
    theirs = time.process_time() - began
    return ours / _BATCH / _BATCHES * 1e6, theirs / _BATCH / _BATCHES * 1e6
