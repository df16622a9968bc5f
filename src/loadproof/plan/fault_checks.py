"""The rules for links and faults: each by itself, and then those that overlap in time."""

import os
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import prod
from pathlib import PurePosixPath

from loadproof.language.problems import no_such
from loadproof.language.units import show, show_seconds
from loadproof.plan.fault_types import COMMON_KEYS, FAULT_TYPES, parse_amount
from loadproof.plan.faults import MAX_FAULTS, MAX_RAMP_STEPS, Fault, Ramp
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw, Keys

_FOR_EACH_REQUEST = {"latency": "delay", "truncate": "cut_body", "corrupt": "alter_body"}
_LEAST_CAPS = {"cpu": (0.01, "0.01"), "descriptors": (1, "1")}


def check_faults(plan: SharedSections) -> Iterator[Flaw]:
    for name in plan.links.keys() & plan.services.keys():
        yield Flaw(("links", name), f'a service has this name. Call the link "to-{name}", say.')
    if len(plan.faults) > MAX_FAULTS:
        yield Flaw(("faults",), f"there are over {MAX_FAULTS}. Spread them over tests.")
        return
    names = plan.fault_names
    for index, fault in enumerate(plan.faults):
        keys = ("faults", index)
        if names[index] in names[:index]:
            yield Flaw((*keys, "name"), f'another fault is called "{names[index]}". Rename one.')
        yield from _check_keys(keys, fault)
        yield from _check_aim(keys, fault, plan)
        yield from _check_ramp((*keys, "ramp"), fault)
        yield from _check_amounts(keys, fault, plan)
        yield from _check_place_and_time(keys, fault, plan)
    yield from _check_overlaps(plan)


def hit_service(fault: Fault, plan: SharedSections) -> str | None:
    """The service that a fault hits, or what its link leads to."""
    return plan.links[fault.link].to if fault.link in plan.links else fault.service


def _check_keys(keys: Keys, fault: Fault) -> Iterator[Flaw]:
    kind = FAULT_TYPES[fault.type]
    ramped = fault.ramp.keys if fault.ramp else []
    for key in (*filter(None, [kind.aim]), *kind.needs):
        if key not in ramped and getattr(fault, key) in (None, ()):
            advice = "Give the command that puts everything back." if key == "undo" else "Add it."
            yield Flaw((*keys, key), f"{fault.type} needs this key. {advice}")
    for key in sorted(fault.model_fields_set - {*COMMON_KEYS, *kind.keys, "ramp"}):
        advice = f"Its keys: {', '.join(kind.keys)}."
        if key in ("method", "path") and fault.type in _FOR_EACH_REQUEST:
            advice = f"For single requests on an http link, use type: {_FOR_EACH_REQUEST[fault.type]}."
        elif (key, fault.type) == ("duration", "restart"):
            advice = "To keep the service down for a while, use type: terminate."
        yield Flaw((*keys, key), f"{fault.type} does not take this key. {advice}")
    if fault.duration == 0 and "duration" in kind.needs:
        yield Flaw((*keys, "duration"), "this cannot be zero. Say how long the fault lasts.")


def _check_aim(keys: Keys, fault: Fault, plan: SharedSections) -> Iterator[Flaw]:
    kind = FAULT_TYPES[fault.type]
    if kind.aim == "service" and fault.service in plan.watch:
        message = f"{fault.service} is only watched, and faults touch only what the run started. Move it to services."
        yield Flaw((*keys, "service"), message)
    elif kind.aim == "service" and fault.service is not None and fault.service not in plan.services:
        yield Flaw((*keys, "service"), no_such("service", fault.service, plan.services), ("services",))
    if fault.variable and (service := plan.services.get(fault.service or "")):
        known = [*service.env, "PORT"]
        if fault.variable not in (*known, *os.environ):
            message = f"{fault.service} does not get it anyway: {no_such('variable', fault.variable, known)}"
            yield Flaw((*keys, "variable"), message, ("services",))
    if kind.aim != "link" or fault.link is None:
        return
    if fault.link not in plan.links:
        yield Flaw((*keys, "link"), no_such("link", fault.link, plan.links), ("links",))
    elif (protocol := plan.links[fault.link].protocol) not in kind.protocols:
        fitting = ", ".join(name for name, each in FAULT_TYPES.items() if protocol in each.protocols)
        message = (
            f"{fault.type} needs a link with protocol: {kind.protocols[0]}, and {fault.link} is {protocol}. "
            f"Change that, or use one of: {fitting}."
        )
        yield Flaw((*keys, "type"), message, ("links",))


def _check_ramp(keys: Keys, fault: Fault) -> Iterator[Flaw]:
    if fault.ramp is None:
        return
    fitting = [key for key in Ramp.model_fields if key in FAULT_TYPES[fault.type].keys]
    if not fitting:
        yield Flaw(keys, f"{fault.type} has no strength to raise. Remove this.")
    elif len(fault.ramp.keys) != 1 or fault.ramp.keys[0] not in fitting:
        yield Flaw(keys, f"give a list of values for one of these keys: {', '.join(fitting)}.")
    elif (key := fault.ramp.keys[0]) in fault.model_fields_set:
        yield Flaw((*keys, key), f"the fault has its own {key} too. Keep one of them.")
    elif not 2 <= len(getattr(fault.ramp, key)) <= MAX_RAMP_STEPS:
        yield Flaw((*keys, key), f"give 2 to {MAX_RAMP_STEPS} values, from the mildest to the harshest.")


def _check_amounts(keys: Keys, fault: Fault, plan: SharedSections) -> Iterator[Flaw]:
    if "cap" not in FAULT_TYPES[fault.type].keys:
        return
    written: dict[Keys, str | None] = {("cap",): fault.cap, ("floor",): fault.floor}
    written |= {("ramp", "cap", index): text for index, text in enumerate((fault.ramp and fault.ramp.cap) or ())}
    limits = plan.services[fault.service].limits if fault.service in plan.services else None
    own = {"cpu": limits.cpus, "memory": limits.memory}.get(fault.type) if limits else None
    least, least_text = _LEAST_CAPS.get(fault.type, (4096, "4KiB/s" if fault.type == "io" else "4KiB"))
    for place, text in written.items():
        key = "floor" if place == ("floor",) else "cap"
        try:
            amount = None if text is None else parse_amount(fault.type, key, text)
        except ValueError as error:
            yield Flaw((*keys, *place), str(error))
            continue
        if key == "cap" and amount is not None and amount < least:
            yield Flaw((*keys, *place), f'"{text}" is too small to enforce. Use {least_text} or more.')
        elif key == "cap" and amount and own and amount >= own:
            yield Flaw(
                (*keys, *place), f"this is not under the limits of {fault.service}, so it takes nothing. Lower it."
            )


def _check_place_and_time(keys: Keys, fault: Fault, plan: SharedSections) -> Iterator[Flaw]:
    for key in (key for key in ("file", "folder") if getattr(fault, key) is not None):
        path = PurePosixPath(fault.scratch_path)
        if path.is_absolute() or ".." in path.parts or not path.parts or "{{" in fault.scratch_path:
            yield Flaw((*keys, key), "faults stay inside the scratch folder. Give a path from there, such as data/x.")
    if plan.load and plan.load.seconds and (fault.at >= plan.load.seconds or fault.end > plan.load.seconds):
        message = (
            f"it would last until {show_seconds(fault.end)}, and the load ends at {show_seconds(plan.load.seconds)}. "
            "Let the load go on for long enough to see the recovery, and 3 s more."
        )
        yield Flaw((*keys, "at"), message, ("load",))


def _is_on_at(fault: Fault, clock: float) -> bool:
    return fault.at <= clock < fault.end or fault.at == clock


def contend(one: Fault, other: Fault) -> bool:
    """Whether two faults must each have the same thing to themselves."""
    on_two_workers = one.worker and other.worker and one.worker != other.worker
    return bool(_claim(one)) and _claim(one) == _claim(other) and not on_two_workers


def _claim(fault: Fault) -> str:
    holds = FAULT_TYPES[fault.type].holds
    if holds in ("file", "folder"):
        return f"the {holds} {PurePosixPath(fault.scratch_path)}"
    return holds and f"the {holds} of {fault.service}"


def _check_overlaps(plan: SharedSections) -> Iterator[Flaw]:
    names, faults = plan.fault_names, plan.faults
    for (first, one), (second, other) in combinations(enumerate(faults), 2):
        if contend(one, other) and (_is_on_at(one, other.at) or _is_on_at(other, one.at)):
            message = f"{names[first]} has {_claim(one)} at that time. Let one end before the other begins."
            yield Flaw(("faults", second, "at"), message)
    for index, fault in enumerate(faults):
        on = [at for at, each in enumerate(faults) if _is_on_at(each, fault.at) and (each.at, at) <= (fault.at, index)]
        if excess := beyond_radius([faults[at] for at in on], plan):
            when = f"at {show_seconds(fault.at)}, {', '.join(names[at] for at in on)} would hit"
            yield Flaw(("faults", index), f"{when} {excess}. Move a fault, weaken it, or widen the radius.")


def beyond_radius(faults: Sequence[Fault], plan: SharedSections) -> str | None:
    """How these faults together pass the plan's blast radius, if they do."""
    radius = plan.blast_radius
    if len(faults) > radius.faults:
        return f"together, and blast_radius.faults allows {radius.faults} at once"
    services = {name for fault in faults if (name := hit_service(fault, plan))}
    if radius.services and len(services) > radius.services:
        return f"{len(services)} services, and blast_radius.services allows {radius.services}"
    for link in dict.fromkeys(fault.link for fault in faults if fault.link):
        chances = (max(level.probability for level in each.levels) for each in faults if each.link == link)
        if (share := round(1 - prod(1 - chance for chance in chances), 9)) > radius.connections:
            allowed = show(radius.connections, "fraction")
            return f"{show(share, 'fraction')} of {link}, and blast_radius.connections allows {allowed}"
    return None
