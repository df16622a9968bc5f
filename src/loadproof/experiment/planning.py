"""What a load is going to be, as its evidence begins by saying."""

from loadproof.evidence import events
from loadproof.experiment.context import Context
from loadproof.experiment.schedule import planned_faults
from loadproof.experiment.shape import cores, stages_of, worker_count
from loadproof.plan.sections import SharedSections


def planned_load(plan: SharedSections, context: Context, label: str) -> events.LoadPlanned:
    assert plan.load is not None
    stages = stages_of(plan.load)
    return events.LoadPlanned(
        target=context.masker.line(plan.target_text or "the steps' own URLs"),
        closed=plan.load.is_closed,
        stages=stages,
        steps=[
            events.StepName(
                name,
                step.label if step.name else context.masker.line(step.label),
                step.checks_body,
                journey.weight > 0,
            )
            for name, journey in plan.journeys.items()
            for step in journey.steps
            if step.think is None
        ],
        journeys=list(plan.journeys),
        processes=[*plan.services, *plan.watch],
        workers=worker_count(plan, stages, context.workers, cores()),
        faults=planned_faults(plan, context.masker),
        faults_off=[name for name in plan.fault_names if name not in plan.active_faults],
        label=label,
        shape=plan.load.shape,
    )
