"""A redirect and the request that followed it are one step, as they are one wait to a user."""

from urllib.parse import unquote

from loadproof.authoring.from_recording.expecting import body_check
from loadproof.authoring.from_recording.offers import is_like_an_id
from loadproof.authoring.from_recording.sifting import Address, address_of, redirect_of
from loadproof.authoring.from_recording.steps import Step

_FURTHEST = 20  # Other requests can begin between the two.
_MOST_HOPS = 10


def fold_redirects(steps: list[Step], login: Step | None) -> list[Step]:
    kept: list[Step] = []
    waiting = list(steps)
    while waiting:
        step = waiting.pop(0)
        kept.append(step)
        hops = _hops(step, waiting)
        if hops and step is not login and not _redirect_matters(step, hops, waiting):
            for hop in hops:
                step.absorb(hop)
            waiting = [each for each in waiting if each not in hops]
    return kept


def _hops(step: Step, later: list[Step]) -> list[Step]:
    hops: list[Step] = []
    candidates = later[:_FURTHEST]
    while len(hops) < _MOST_HOPS and (goal := redirect_of(step)):
        methods = ("GET", step.call.method)
        for index, each in enumerate(candidates):
            if each.reply and each.call.method in methods and _is_same(address_of(each.call.url), goal):
                step, candidates = each, candidates[index + 1 :]
                hops.append(each)
                break
        else:
            break
    return hops


def _is_same(one: Address, other: Address) -> bool:
    return one.host == other.host and unquote(one.target) == unquote(other.target)


def _redirect_matters(step: Step, hops: list[Step], later: list[Step]) -> bool:
    """Once a redirect is followed, neither its status nor its Location can be seen."""
    if not step.writes or hops[0].writes:
        return False
    if not body_check(hops[-1], hops[-1].path, ()):
        return True  # A refused form comes back with a 200, so only the redirect shows that it was taken.
    own = {slot.value for slot in step.slots()}
    given = {slot.value for slot in hops[0].slots() if slot.place in ("path", "query") and is_like_an_id(slot.value)}
    return bool(given - own) and any(
        slot.value in given - own for each in later if each not in hops for slot in each.slots()
    )
