"""A side's runs as one judgement. The worst outcome of any run counts, and each figure is their median."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import get_args

from msgspec.structs import replace

from loadproof.evidence.result import Breakdown, Figures, Finding, Redirect, Severity
from loadproof.judge.metrics import tidy
from loadproof.modes.compare.samples import Sample
from loadproof.modes.mode import Judgement
from loadproof.modes.pooling import Judged, pooled_errors, worst_criteria, worst_gates


def pooled(samples: Sequence[Sample]) -> Judgement:
    judgements = [each.judgement for each in samples]
    parts: defaultdict[tuple[tuple[str, str], ...], list[Figures]] = defaultdict(list)
    for part in (part for each in judgements for part in each.breakdown):
        parts[tuple(part.filters.items())].append(part.metrics)
    redirects: Counter[tuple[str, int, str]] = Counter()
    for redirect in (redirect for each in judgements for redirect in each.redirects):
        redirects[redirect.step, redirect.status, redirect.destination] += redirect.count
    criteria = Counter((own.text, own.outcome) for each in judgements for own in each.criteria)
    gates = Counter((own.name, own.outcome) for each in judgements for own in each.gates)
    return Judgement(
        subject=judgements[0].subject if judgements else "",
        criteria=[
            _with_count(worst, criteria[worst.text, worst.outcome], len(samples))
            for worst in worst_criteria((f"in {each.label}", each.judgement.criteria) for each in samples)
        ],
        gates=[
            _with_count(worst, gates[worst.name, worst.outcome], len(samples))
            for worst in worst_gates((f"in {each.label}", each.judgement.gates) for each in samples)
        ],
        metrics=_medians([each.metrics for each in judgements]),
        breakdown=[Breakdown(dict(filters), _medians(figures)) for filters, figures in parts.items()],
        errors=pooled_errors(error for each in judgements for error in each.errors),
        redirects=[Redirect(*key, count) for key, count in redirects.most_common()],
        faults=judgements[-1].faults if judgements else [],
        findings=_findings(samples),
        not_tested=judgements[-1].not_tested if judgements else [],
    )


def _with_count(worst: Judged, alike: int, runs: int) -> Judged:
    return replace(worst, reason=f"in {alike} of {runs} runs; {worst.reason}") if runs > 1 else worst


def _medians(runs: Sequence[Figures]) -> Figures:
    """A figure that one run lacks is unknown."""
    figures: Figures = {}
    for name in dict.fromkeys(name for run in runs for name in run):
        known = [figure for run in runs if (figure := run.get(name)) is not None]
        figures[name] = tidy(median(known)) if len(known) == len(runs) else None
    return figures


def _findings(samples: Sequence[Sample]) -> list[Finding]:
    by_id: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in (finding for each in samples for finding in each.judgement.findings):
        by_id[finding.id].append(finding)
    findings = []
    for sightings in by_id.values():
        worst = min(sightings, key=lambda each: get_args(Severity).index(each.severity))
        findings.append(replace(worst, title=f"{worst.title} (in {len(sightings)} of {len(samples)} runs)"))
    return findings
