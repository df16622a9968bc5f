"""Several loads' criteria as those of one run."""

import pytest

from loadproof.evidence.result import CriterionResult
from loadproof.modes.pooling import worst_criteria


@pytest.mark.parametrize(("text", "worst"), [("p99 < 1s", 30), ("p99<1s", 30), ("throughput >= 5/s", 10)])
def test_of_loads_that_all_pass_the_one_with_the_worst_figure_speaks(text, worst):
    loads = [(f"at {seen}", [CriterionResult(text, "pass", seen, "ms", "seen", False)]) for seen in (10, 30, 20)]
    [pooled] = worst_criteria(loads)
    assert (pooled.observed, pooled.reason) == (worst, f"at {worst}, seen")
