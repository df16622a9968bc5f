"""From a run folder to its result and reports. A fresh run and a stored one take this same road."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from msgspec import structs

from loadproof.evidence.display import Account, Code
from loadproof.evidence.folder import Manifest, RunFolder
from loadproof.evidence.result import Artifact, Gate, Result
from loadproof.judge import verdict
from loadproof.judge.acceptance import Run, acceptance_gates, is_load
from loadproof.judge.agreement import agreement
from loadproof.judge.coverage import Coverage
from loadproof.language.problems import PlanError, Problem, no_such
from loadproof.modes.catalog import MODES
from loadproof.modes.mode import Judgement
from loadproof.report.html import html_report
from loadproof.report.junit import junit_report
from loadproof.report.markdown import markdown_report

_REPORTS = {
    Artifact("html", "report.html"): html_report,
    Artifact("markdown", "report.md"): markdown_report,
    Artifact("junit", "junit.xml"): junit_report,
}


_QUICK = "Production capacity: a run of the grade quick does not prove it. For that, set grade: acceptance."


def publish(folder: RunFolder) -> Account:
    """Judge a folder's evidence, and write its result and reports."""
    return _publish(folder, Coverage())


def _publish(folder: RunFolder, coverage: Coverage) -> Account:
    manifest = folder.manifest()
    account = _of_tests(folder, manifest) if manifest.tests else _of_one(folder, manifest, coverage)
    account = replace(account, plan_text=folder.plan_text(), environment=tuple(manifest.environment.items()))
    for artifact, render in _REPORTS.items():
        folder.write(artifact.path, render(account))
    folder.write("result.json", account.result.to_json())
    return account


def _gates_on_the_whole(manifest: Manifest, runs: Sequence[Run]) -> list[Gate]:
    groups = {name: [runs[place].result for place in places] for name, places in manifest.repeats.items()}
    gates = [agreement(groups)] if groups else []
    if manifest.grade == "acceptance":
        loads = {name: repeats for name, repeats in groups.items() if is_load(repeats[0])}
        agreed = (len(repeats) for name, repeats in loads.items() if agreement({name: repeats}).outcome == "pass")
        gates += acceptance_gates(runs, max(agreed, default=0), manifest.left_out, manifest.eased)
    return verdict.with_waivers(gates, manifest.waive)


def _beyond_its_grade(manifest: Manifest) -> list[str]:
    return [_QUICK] * (manifest.grade == "quick" and not manifest.is_part)


def _of_tests(folder: RunFolder, manifest: Manifest) -> Account:
    coverages = [Coverage() for _ in manifest.tests]
    accounts = tuple(map(_publish, (RunFolder(folder.path / test) for test in manifest.tests), coverages))
    results = [account.result for account in accounts]
    gates = _gates_on_the_whole(manifest, list(map(Run, results, coverages)))
    decided, reason = verdict.decide_together(results, gates)
    left_out = [f"Tests that --only left out: {', '.join(manifest.left_out)}."] * bool(manifest.left_out)
    result = Result(
        id=manifest.id,
        name=manifest.name,
        path=str(folder.path),
        mode=manifest.mode,
        verdict=decided,
        interrupted=any(each.interrupted for each in results),
        decision=verdict.decision_together(decided, results),
        reason=reason,
        grade=manifest.grade,
        gates=gates,
        not_tested=left_out + _beyond_its_grade(manifest),
        artifacts=_artifacts(folder),
        seed=manifest.seed,
        reproduce=manifest.reproduce,
        tests=results,
    )
    return Account(result, tests=accounts)


def _of_one(folder: RunFolder, manifest: Manifest, coverage: Coverage) -> Account:
    if manifest.mode not in MODES:
        message = f"{no_such('mode', manifest.mode, MODES)} Upgrade loadproof."
        raise PlanError([Problem(str(folder.path / "run.json"), None, "", message)])
    course = verdict.Course()
    stream = course.follow(coverage.follow(folder.events()))
    first = [event for event in (next(stream, None),) if event]
    terms = course.terms
    judged = MODES[manifest.mode].judge(terms, chain(first, stream), manifest.reproduce) if terms else Judgement()
    deque(stream, maxlen=0)

    findings = verdict.with_acceptances(judged.findings, terms.accept if terms else {})
    criteria = verdict.with_provisional(judged.criteria, terms.provisional if terms else ())
    criteria += [verdict.no_serious_findings(findings)] * bool(judged.criteria)
    gates = [course.gate(), *verdict.with_waivers(judged.gates, terms.waive if terms else {})]
    blocked = course.blocked
    decided, reason = verdict.decide(criteria, gates, blocked.reason if blocked else None)
    result = Result(
        id=manifest.id,
        name=manifest.name,
        path=str(folder.path),
        mode=manifest.mode,
        verdict=decided,
        interrupted=course.interrupted is not None,
        grade=manifest.grade,
        reason=reason,
        criteria=criteria,
        gates=gates,
        metrics=judged.metrics,
        breakdown=judged.breakdown,
        errors=judged.errors,
        redirects=judged.redirects,
        faults=judged.faults,
        findings=findings,
        not_tested=[
            "The rest: the run could not be finished." if judged.breakdown else "Anything: the run could not be made."
        ]
        if blocked
        else judged.not_tested + _beyond_its_grade(manifest),
        artifacts=_artifacts(folder),
        seed=manifest.seed,
        reproduce=manifest.reproduce,
    )
    gates += _gates_on_the_whole(manifest, [Run(result, coverage)])
    decided, reason = verdict.decide(criteria, gates, blocked.reason if blocked else None)
    decision = judged.decision and verdict.decision_under(decided, judged.decision)
    result = structs.replace(result, verdict=decided, reason=reason, gates=gates, decision=decision)
    log = [Code("Its last output", blocked.log_tail)] if blocked and blocked.log_tail else []
    return Account(result, judged.subject, (*log, *judged.blocks))


def _artifacts(folder: RunFolder) -> list[Artifact]:
    logs = [Artifact("log", f"logs/{path.name}") for path in sorted(folder.path.glob("logs/*.log"))]
    evidence = [Artifact("evidence", path.name) for path in folder.path.glob("evidence.jsonl")]
    return [*_REPORTS, Artifact("plan", "plan.yaml"), *evidence, *logs]
