"""What a load is going to be, as its evidence begins by saying."""

from loadproof.evidence import events
from loadproof.evidence.secrets import Masker
from loadproof.evidence.traffic import OPEN_STEPS
from loadproof.experiment.context import Context
from loadproof.experiment.replay import Tape
from loadproof.experiment.schedule import planned_faults
from loadproof.experiment.shape import cores, stages_of, worker_count, workers_for_rate
from loadproof.plan.sections import SharedSections
from loadproof.plan.steps import Journey


def planned_load(plan: SharedSections, context: Context, label: str, tape: Tape | None = None) -> events.LoadPlanned:
    assert plan.load is not None
    stages = stages_of(plan.load)
    if tape:
        names = ((context.masker.line(name), due) for name, due in tape.steps.items())
        steps = [events.StepName(name, name, checks_body=False, switched_on=due > 0) for name, due in names]
        workers = workers_for_rate(plan, tape.account.peak, context.workers, cores())
    else:
        steps = [step for name, journey in plan.journeys.items() for step in _steps(name, journey, context.masker)]
        workers = worker_count(plan, stages, context.workers, cores())
    return events.LoadPlanned(
        target=context.masker.line(plan.target_text or "the steps' own URLs"),
        closed=plan.load.is_closed,
        stages=stages,
        steps=steps,
        journeys=[step.journey for step in steps] if tape else list(plan.journeys),
        processes=[*plan.services, *plan.watch],
        workers=workers,
        faults=planned_faults(plan, context.masker),
        faults_off=[name for name in plan.fault_names if name not in plan.active_faults],
        label=label,
        shape=plan.load.shape,
        metrics=[events.PlannedMetric(name, each.unit, each.summary) for name, each in plan.metrics.items()],
        replay=tape.account if tape else None,
    )


def _steps(name: str, journey: Journey, masker: Masker) -> list[events.StepName]:
    if journey.python:
        # The first is switched on from the start, so that a journey that never gets to a step is missed.
        first = events.StepName(name, "", switched_on=journey.weight > 0)
        return [first, *[events.StepName(name, "", switched_on=False)] * (OPEN_STEPS - 1)]
    return [
        events.StepName(
            name, step.label if step.name else masker.line(step.label), step.checks_body, journey.weight > 0
        )
        for step in journey.steps
        if step.think is None
    ]
