"""From a plan file, or a tree, to checked plans: one for each test. Nothing is started or sent here."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from loadproof.evidence.secrets import Masker
from loadproof.experiment.confidential import environment_used
from loadproof.experiment.consent import check_consent
from loadproof.experiment.preflight import preflight
from loadproof.judge.acceptance import ACCEPTANCE_GATES, AS_PLANNED
from loadproof.judge.agreement import REPEATS_AGREE
from loadproof.language.problems import PlanError, Problem, no_such
from loadproof.modes.catalog import MODES, Plan, mode_of, modes_in
from loadproof.modes.load import LOAD
from loadproof.plan.checks import check_sections
from loadproof.plan.fault_checks import check_faults
from loadproof.plan.overrides import appended, merged, with_settings
from loadproof.plan.parsing import read_document
from loadproof.plan.reasons import check_worded
from loadproof.plan.references import check_references
from loadproof.plan.tree import Document, Flaw, Items, Map, Place, planted
from loadproof.plan.validation import type_tree
from loadproof.plan.writing import plan_values
from loadproof.runner.building import built_document
from loadproof.runner.easing import eased_keys

Source = Plan | Mapping[str, Any] | str | os.PathLike[str]  # A plan, its keys and values, or its file.


@dataclass(frozen=True)
class Changes:
    """What flags, or arguments of `run`, add to a plan."""

    overrides: Sequence[str] = ()
    require: Sequence[str] = ()
    allow: Sequence[str] = ()
    only: Sequence[str] = ()
    approve: bool = False


@dataclass(frozen=True)
class Checked:
    plan: Plan
    tree: Map
    folder: Path
    tests: tuple["Checked", ...] = ()
    left_out: tuple[str, ...] = ()
    variants: Mapping[str, "Checked"] = field(default_factory=dict)
    eased: tuple[str, ...] = ()  # Under the grade acceptance, the keys that `--set` may have eased.

    @property
    def runs(self) -> tuple["Checked", ...]:
        return self.tests or (self,)

    @property
    def plans(self) -> list[Plan]:
        """All that can run."""
        return [each.plan for run in self.runs for each in (run, *run.variants.values())]


def read_plan(path: Source, *, overrides: Sequence[str] = ()) -> Plan:
    """Read and check a plan: a file, a dict with the same keys, or a Plan. Raises PlanError with every problem.

    `overrides` are as for `--set`. Whether its hosts may be loaded is left to `run`, which can allow them.
    """
    checked = check(*read_source(path), Changes(listed(overrides)), guarded=False)
    if not isinstance(path, Mapping):
        checked.plan._file = path._file if isinstance(path, Plan) else Path(path).absolute()
    return checked.plan


def listed(values: Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values


def read_source(source: Source) -> tuple[Document, list[Problem]]:
    if isinstance(source, Plan):
        return document_of(source), []
    if isinstance(source, Mapping):
        return built_document(source, Place("plan"), Path.cwd()), []
    return read_document(Path(source))


def tests_apart(document: Document, overrides: Sequence[str]) -> list[str]:
    """The names of its tests, if each has a verdict of its own. The grade acceptance judges them only together."""
    written = _with_tests_by_name(document.root)
    root, _ = with_settings(written, overrides)
    is_judged_whole = "acceptance" in (written.get("grade"), root.get("grade"))
    return list(root["tests"]) if isinstance(root.get("tests"), Map) and not is_judged_whole else []


def document_of(plan: Plan) -> Document:
    absent = {name for name in MODES if getattr(plan, name) is None}
    tree = planted(plan.model_dump(exclude_unset=True, exclude=absent), Place("plan"))
    return Document(tree, "plan", plan._file.parent if plan._file else Path.cwd())


def check(document: Document, problems: Iterable[Problem], changes: Changes, guarded: bool = True) -> Checked:
    """`problems` are those that reading the document has already shown."""
    written = _with_name(_with_tests_by_name(document.root), document)
    root, bad_settings = with_settings(written, changes.overrides)
    problems = [*problems, *bad_settings]
    tests = root["tests"] if isinstance(root.get("tests"), Map) else Map()
    problems += [
        Problem("--only", None, "", no_such("test", name, tests)) for name in changes.only if name not in tests
    ]

    base = replace(document, root=_with_flags(root, changes))
    problems += map(base.locate, _bare_modes(root, tests))
    if not tests:
        whole, found = _check_run(base, changes, guarded)
        problems += found
    else:
        # The shared part need not be complete by itself, so only its types are checked.
        typed = type_tree(base.root, Plan)
        problems += map(base.locate, typed.with_checks(()))
        chosen = [name for name in tests if name in (changes.only or tests)]
        runs = {
            name: _check_run(_variant(replace(document, root=root), name, changes), changes, guarded) for name in chosen
        }
        problems += _naming_tests({name: found for name, (_, found) in runs.items()}, problems)
        problems += (
            base.locate(Flaw(("tests", name, "grade"), "the grade is that of all tests together. Move it up."))
            for name, test in tests.items()
            if isinstance(test, Map) and "grade" in test
        )
        left_out = tuple(name for name in tests if name not in chosen)
        whole = Checked(typed.plan, base.root, base.folder, tuple(run for run, _ in runs.values()), left_out)
    if problems:
        masker = Masker(secret for plan in whole.plans for secret in environment_used(plan, whole.folder).values())
        problems = [replace(problem, message=masker.mask(problem.message)) for problem in problems]
        raise PlanError(sorted(problems, key=lambda problem: (problem.source != document.source, problem.line or 0)))
    if "acceptance" in (written.get("grade"), whole.plan.grade):
        return _graded(whole, replace(document, root=written), changes)
    return whole


def _bare_modes(root: Map, tests: Map) -> Iterator[Flaw]:
    """`smoke:` with nothing after it is null, which would leave a plain load. In a test, null can remove a section."""
    for name in (name for name, mode in MODES.items() if mode is not LOAD):
        message = f'it is empty, and so chooses no mode. Give it keys, or write "{name}: {{}}".'
        if root.get(name, ...) is None:
            yield Flaw((name,), message)
        for test, own in tests.items():
            if isinstance(own, Map) and own.get(name, ...) is None and name not in root:
                yield Flaw(("tests", test, name), message)


def _graded(whole: Checked, written: Document, changes: Changes) -> Checked:
    """The command line can neither lower the file's grade, nor waive the gate that says so."""
    unset = replace(changes, overrides=())
    tests = written.root.get("tests")
    trees = {name: _variant(written, name, unset).root for name in (tests if isinstance(tests, Map) else ())}
    eased = [f"tests.{name}" for name in trees.keys() - {run.plan.name for run in whole.tests} - {*whole.left_out}]
    for run in whole.runs:
        before = trees.get(run.plan.name) if whole.tests and trees else _with_flags(written.root, unset)
        eased += eased_keys(plan_values(before), plan_values(run.tree)) if before else ()
    in_file = waivers if isinstance(waivers := written.root.get("waive"), Map) else Map()
    waive = {name: reason for name, reason in whole.plan.waive.items() if name != AS_PLANNED or name in in_file}
    plan = whole.plan.model_copy(update={"grade": "acceptance", "waive": waive})
    return replace(whole, plan=plan, eased=tuple(dict.fromkeys(eased)))


def _check_run(document: Document, changes: Changes, guarded: bool) -> tuple[Checked, list[Problem]]:
    """A plan, and what each override in its mode's section makes of it."""
    checked, problems = _check_plan(document, changes, guarded)
    mode, variants = mode_of(checked.plan), {}
    for key in mode.variants:
        section = document.root.get(mode.name)
        if isinstance(section, Map) and isinstance(section.get(key), Map):
            varied = replace(document, root=merged(document.root, section[key]))
            variants[key], found = _check_plan(varied, changes, guarded)
            own = (each for each in found if each not in problems)
            problems += [replace(each, message=f"{each.message} (Under {mode.name}.{key}.)") for each in own]
    return replace(checked, variants=variants), problems


def _check_plan(document: Document, changes: Changes, guarded: bool) -> tuple[Checked, list[Problem]]:
    typed = type_tree(document.root, Plan)
    plan = typed.plan
    mode = mode_of(plan)
    # A waiver or an acceptance may be shared by tests of several modes.
    gates = {*(name for each in MODES.values() for name in each.gates), REPEATS_AGREE, *ACCEPTANCE_GATES}
    kinds = sorted({kind for each in MODES.values() for kind in each.finding_kinds})
    flaws = [
        *check_sections(plan, needs_shape=not mode.shapes_load),
        *check_faults(plan),
        *check_references(plan, os.environ),
        *preflight(plan, document.folder, guarded),
        *mode.check(plan),
        *(Flaw(("waive", name), no_such("gate", name, sorted(gates))) for name in plan.waive if name not in gates),
        *check_worded(("waive",), {name: why for name, why in plan.waive.items() if name in ACCEPTANCE_GATES}),
    ]
    for name in plan.accept:
        if (kind := name.partition(":")[0]) not in kinds:
            flaws.append(Flaw(("accept", name), no_such("finding", kind, kinds)))
    for other in modes_in(plan)[1:]:
        flaws.append(Flaw((other.name,), f"a run has one mode, and this one has {mode.name}. Put each under tests."))
    if plan.tests:
        flaws.append(Flaw(("tests",), "a test cannot have tests of its own. Move them up."))
    if guarded:
        flaws += check_consent(plan, document.folder, changes.approve)
    return Checked(plan, document.root, document.folder), list(map(document.locate, typed.with_checks(flaws)))


def _variant(document: Document, name: str, changes: Changes) -> Document:
    """One test's plan. The command line comes last, so it wins over the test."""
    shared: Map = planted(document.root, Place(document.source))
    tests = shared.pop("tests")
    root = merged(shared, tests[name]) if isinstance(tests[name], Map) else shared
    root, _ = with_settings(root, [each for each in changes.overrides if not each.startswith("tests")])
    root.put("name", name, tests.places[name])
    return replace(document, root=_with_flags(root, changes))


def _naming_tests(by_test: dict[str, list[Problem]], known: Sequence[Problem]) -> Iterator[Problem]:
    for problem in dict.fromkeys(problem for found in by_test.values() for problem in found if problem not in known):
        names = [name for name, found in by_test.items() if problem in found]
        in_all = len(names) == len(by_test)
        yield (problem if in_all else replace(problem, message=f"{problem.message} (In tests: {', '.join(names)}.)"))


def _with_flags(root: Map, changes: Changes) -> Map:
    return appended(appended(root, "require", changes.require, "--require"), "allow", changes.allow, "--allow")


def _with_name(root: Map, document: Document) -> Map:
    if "name" not in root:
        stem = Path(document.source).stem
        root.put("name", (document.folder.name if stem == "loadproof" else stem) or "plan", Place(document.source))
    return root


def _with_tests_by_name(written: Map) -> Map:
    """`tests:` may also be a list whose entries have a name."""
    root: Map = planted(written, Place(""))
    tests = root.get("tests")
    if isinstance(tests, Items) and all(isinstance(test, Map) and isinstance(test.get("name"), str) for test in tests):
        by_name = Map()
        for test, place in zip(tests, tests.places, strict=True):
            by_name.put(str(test["name"]), test, place)
        if len(by_name) == len(tests):
            root["tests"] = by_name
    return root
