"""From a run folder to its result and reports. A fresh run and a stored one take this same road."""

from collections import deque
from dataclasses import replace
from itertools import chain

from loadproof.evidence.display import Account, Code
from loadproof.evidence.folder import Manifest, RunFolder
from loadproof.evidence.result import Artifact, Result
from loadproof.judge import verdict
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


def publish(folder: RunFolder) -> Account:
    """Judge a folder's evidence, and write its result and reports."""
    manifest = folder.manifest()
    account = _of_tests(folder, manifest) if manifest.tests else _of_one(folder, manifest)
    account = replace(account, plan_text=folder.plan_text(), environment=tuple(manifest.environment.items()))
    for artifact, render in _REPORTS.items():
        folder.write(artifact.path, render(account))
    folder.write("result.json", account.result.to_json())
    return account


def _of_tests(folder: RunFolder, manifest: Manifest) -> Account:
    accounts = tuple(publish(RunFolder(folder.path / test)) for test in manifest.tests)
    results = [account.result for account in accounts]
    decided, reason = verdict.decide_together(results)
    result = Result(
        id=manifest.id,
        name=manifest.name,
        path=str(folder.path),
        mode=manifest.mode,
        verdict=decided,
        interrupted=any(each.interrupted for each in results),
        decision=verdict.decision_together(decided, results),
        reason=reason,
        not_tested=[f"Tests that --only left out: {', '.join(manifest.left_out)}."] * bool(manifest.left_out),
        artifacts=_artifacts(folder),
        seed=manifest.seed,
        reproduce=manifest.reproduce,
        tests=results,
    )
    return Account(result, tests=accounts)


def _of_one(folder: RunFolder, manifest: Manifest) -> Account:
    if manifest.mode not in MODES:
        message = f"{no_such('mode', manifest.mode, MODES)} Upgrade loadproof."
        raise PlanError([Problem(str(folder.path / "run.json"), None, "", message)])
    course = verdict.Course()
    stream = course.follow(folder.events())
    first = [event for event in (next(stream, None),) if event]
    terms = course.terms
    judged = MODES[manifest.mode].judge(terms, chain(first, stream), manifest.reproduce) if terms else Judgement()
    deque(stream, maxlen=0)

    findings = verdict.with_acceptances(judged.findings, terms.accept if terms else {})
    criteria = judged.criteria + [verdict.no_serious_findings(findings)] * bool(judged.criteria)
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
        decision=judged.decision and verdict.decision_under(decided, judged.decision),
        reason=reason,
        criteria=criteria,
        gates=gates,
        metrics=judged.metrics,
        breakdown=judged.breakdown,
        errors=judged.errors,
        redirects=judged.redirects,
        faults=judged.faults,
        findings=findings,
        not_tested=["Anything: the run could not be made."] if blocked else judged.not_tested,
        artifacts=_artifacts(folder),
        seed=manifest.seed,
        reproduce=manifest.reproduce,
    )
    log = [Code("Its last output", blocked.log_tail)] if blocked and blocked.log_tail else []
    return Account(result, judged.subject, (*log, *judged.blocks))


def _artifacts(folder: RunFolder) -> list[Artifact]:
    logs = [Artifact("log", f"logs/{path.name}") for path in sorted(folder.path.glob("logs/*.log"))]
    evidence = [Artifact("evidence", path.name) for path in folder.path.glob("evidence.jsonl")]
    return [*_REPORTS, Artifact("plan", "plan.yaml"), *evidence, *logs]
