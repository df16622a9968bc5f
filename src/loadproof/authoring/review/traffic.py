"""Rules on the requests that a plan's journeys send."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from urllib.parse import parse_qsl

from loadproof.authoring.review import rules
from loadproof.authoring.review.rules import Sighting, listed
from loadproof.authoring.review.subject import Subject, is_refused
from loadproof.experiment.sources import rows_of, used_paths
from loadproof.language.units import show
from loadproof.plan.references import fields_in
from loadproof.plan.steps import Step

_UNHAPPY_SHARE = 0.2
_HOT_SHARE = 0.5
_MOST_VALUES = 10_000  # Of a source, that are looked at.
_ID = re.compile(r"(?:[0-9]+|(?=.*[0-9])[0-9a-fA-F-]{16,})(?:\.[a-z]+)?")
_ID_NAME = re.compile(r"(?:^|[_-])(?i:id|uuid|sku)$|[a-z]Id$")


def path_of(url: str) -> str:
    """A step's URL without its origin and its query. A template at the very start stands for an origin."""
    return re.sub(r"^(?:\w+://|\{\{|unix:[^:]*:)[^/]*", "", re.split("[?#]", url)[0])


def no_body_check(subject: Subject) -> Iterator[Sighting]:
    """Once something is checked, a write may go by its status: the read that follows shows what it did."""
    with_body = [each for each in subject.requests if _has_body(each.step)]
    unchecked = [each for each in with_body if not each.step.checks_body]
    if subject.coded_journeys or any(each.step.checks_body for each in subject.requests):
        unchecked = [each for each in unchecked if each.step.get is not None]
    if unchecked:
        names = listed(each.step.label for each in unchecked)
        yield rules.NO_BODY_CHECK.at(unchecked[0].keys, f"any body would do for {names}")


def no_unhappy_path(subject: Subject) -> Iterator[Sighting]:
    """The guide can be met by requests or by journeys. A smoke gate has no mix, so one refusal is enough there."""
    if not subject.shows_all_requests:
        return
    refused = [each for each in subject.requests if is_refused(each.step)]
    of_requests = sum(each.share for each in refused) / sum(each.share for each in subject.requests)
    of_journeys = sum({each.journey: each.share for each in refused}.values())
    if not refused:
        yield rules.NO_UNHAPPY_PATH.at(("journeys",), "every step expects success")
    elif subject.is_load and round(max(of_requests, of_journeys), 6) < _UNHAPPY_SHARE:
        message = f"only {show(of_requests, 'fraction')} of the requests expect to be refused"
        yield rules.NO_UNHAPPY_PATH.at(("journeys",), message)


def hot_key(subject: Subject) -> Iterator[Sighting]:
    """A record's key is a part of the path, or a parameter that is named like an id."""
    if not subject.is_load:
        return
    fixed = []
    drawn: dict[str, float] = {}
    for request in (each for each in subject.requests if not is_refused(each.step)):
        segments, ids = path_of(request.step.url).split("/"), _id_parameters(request.step)
        roots = {field.root for field in fields_in(segments, ids)} - {"env", "run", "services", "links"}
        shares = {name: _top_share(subject, name) if name in subject.plan.data else 0.0 for name in sorted(roots)}
        if shares and min(shares.values()) > _HOT_SHARE:
            drawn |= shares
        elif not shares and (ids or any(map(_ID.fullmatch, segments))):
            fixed.append(request)
    if fixed:
        message = f"the same record is asked for each time by {listed(each.step.label for each in fixed)}"
        yield rules.HOT_KEY.at(fixed[0].keys, message)
    for name, share in drawn.items():
        yield rules.HOT_KEY.at(("data", name), f"one value of {name} gets {show(share, 'fraction')} of the draws")


def _has_body(step: Step) -> bool:
    is_empty = bool(step.expect.status) and all(each in ("204", "205") or each[0] == "3" for each in step.expect.status)
    return step.methods[0] not in ("head", "options", "delete") and not is_empty and not is_refused(step)


def _id_parameters(step: Step) -> list[str]:
    pairs = [*parse_qsl(step.url.partition("?")[2]), *((key, each) for key in step.query for each in step.query[key])]
    return [value for name, value in pairs if _ID_NAME.search(name)]


def _top_share(subject: Subject, name: str) -> float:
    """The share of a source's draws that its commonest value gets."""
    source = subject.plan.data[name]
    values: list[object]
    if source.uuid:
        return 0.0
    if source.span:
        values = list(range(min(source.span[1] - source.span[0] + 1, _MOST_VALUES)))
    elif source.choice:
        values = list(source.choice)
    else:
        values = list(islice(rows_of(source, used_paths(subject.plan)[name], subject.folder), _MOST_VALUES))
        if len(values) == _MOST_VALUES:  # A sorted file may begin with one value, and go on with others.
            values = list(range(_MOST_VALUES))
    skew = source.skew or float(source.order == "zipf")
    weights: dict[str, float] = defaultdict(float)
    for rank, value in enumerate(values, 1):
        weights[json.dumps(value, sort_keys=True)] += rank**-skew
    return max(weights.values()) / sum(weights.values())
