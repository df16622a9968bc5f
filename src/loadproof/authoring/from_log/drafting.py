"""From a log's census to a Draft: one journey for each kind of request, weighted as it was seen."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from loadproof.authoring.draft import Draft
from loadproof.authoring.from_log.census import RARE, Census, Kind
from loadproof.authoring.from_log.columns import Columns, identifier, unused
from loadproof.authoring.from_log.pace import pace_for
from loadproof.authoring.from_log.steps import step_for
from loadproof.formats.access_log import read_access_log
from loadproof.formats.credentials import is_csrf
from loadproof.formats.exchanges import Exchange
from loadproof.formats.goreplay import read_goreplay
from loadproof.formats.log_files import reasons, refusal
from loadproof.formats.privacy import scrubbed
from loadproof.formats.triage import WRITES

MOST_ON = 50
MOST_OFF = 20

_DESTRUCTIVE = "it looks destructive. Switch it on only where data can be lost"
_NO_BODY = "the log does not hold its body. Add json or form to switch it on"
_OPAQUE_BODY = "its body could not be scrubbed, so it is left out. Add one to switch it on"
_NEVER_WORKED = "it never got a proper reply in the log. Switch it on to test a repair"
_LEAST_REFUSED_SHARE = 0.005


def draft_from_log(path: Path, kind: str) -> Draft:
    """`kind` is "access-log" or "goreplay"."""
    census = Census(partial(read_goreplay if kind == "goreplay" else read_access_log, path))
    return _Drafter(path, census, has_bodies=kind == "goreplay").draft()


class _Drafter:
    def __init__(self, path: Path, census: Census, *, has_bodies: bool) -> None:
        self._path = path
        self._census = census
        self._groups = census.groups
        self._has_bodies = has_bodies
        self._draft = Draft(skipped=census.skipped)
        self._data: dict[str, Any] = {}
        self._journeys: dict[str, Any] = {}

    def draft(self) -> Draft:
        on, off = self._chosen()
        pace = pace_for(self._census, [self._groups[kind].count for kind in on])
        for kind in on:
            count = self._groups[kind].count
            raised = f"Seen {_times(count)}, and raised so that every run meets it."
            self._add(kind, max(count, pace.least_weight), raised if count < pace.least_weight else "")
        for kind in off:
            self._add(kind, 0, f"Seen {_times(self._groups[kind].count)}. Off: {self._why_off(kind)}.")
        draft = self._draft
        load = {"rate": f"{pace.rate}/s", "warmup": "5s", "duration": f"{pace.seconds}s"}
        sections = {"http": self._shared(), "data": self._data, "journeys": self._journeys, "load": load}
        draft.sections = {key: section for key, section in sections.items() if section}
        draft.comments["journeys",] = "A weight is how often the log has that request."
        draft.comments["load",] = pace.comment
        if draft.files:
            draft.comments["data",] = "Even samples of the log's values, scrubbed. Frequent ones are frequent here."
        kept = sum(self._groups[kind].count for kind in (*on, *off))
        draft.summary = (
            f"Of {_counted(self._census.requests, 'request')} in {self._path.name}, {kept:,} became "
            f"{_counted(len(self._journeys), 'journey')}{f', {len(off)} of them switched off' if off else ''}."
        )
        draft.advice = self._advice(on)
        return draft

    def _chosen(self) -> tuple[list[Kind], list[Kind]]:
        """The most frequent kinds: those to send, and those to write down switched off."""
        on: list[Kind] = []
        off: list[Kind] = []
        total = sum(group.count for group in self._groups.values())
        for kind, group in sorted(self._groups.items(), key=lambda item: -item[1].count):
            chosen, most = (off, MOST_OFF) if self._why_off(kind) else (on, MOST_ON)
            if kind.is_refused and group.count < total * _LEAST_REFUSED_SHARE:
                self._draft.skipped["rare requests that were refused, such as stray 404s"] += group.count
            elif len(chosen) < most:
                chosen.append(kind)
            else:
                self._draft.skipped[RARE] += group.count
        if all(kind.is_refused for kind in on):
            left_out = self._draft.skipped.copy()
            for kind in (*on, *off):
                why = (self._why_off(kind) or "it was always refused").partition(".")[0]
                left_out[f"{_name(kind)}, since {why}"] += self._groups[kind].count
            advice = "Use a log that has more of the service's traffic, or a recording with bodies (HAR, GoReplay)."
            raise refusal(self._path, f"none of its requests makes a test.{reasons(left_out)} {advice}")
        return on, off

    def _why_off(self, kind: Kind) -> str | None:
        if kind.is_destructive:
            return _DESTRUCTIVE
        if kind.body == ("opaque",):
            return _OPAQUE_BODY
        if kind.method in WRITES and kind.body == ("none",) and not self._has_bodies:
            return _NO_BODY
        return _NEVER_WORKED if self._groups[kind].never_worked else None

    def _add(self, kind: Kind, weight: int, comment: str) -> None:
        group, twin = self._groups[kind], self._groups.get(kind.twin)
        name = _name(kind) + (f" {'/'.join(map(str, sorted(group.statuses)[:5]))}" if kind.is_refused else "")
        name = unused(name, self._journeys, " ")
        words = identifier(re.sub(r"\{\w+\}", "", scrubbed(kind.template)), "home")
        source = unused(f"{kind.method.lower()}_{words}{'_refused' * kind.is_refused}", self._data)
        columns = Columns(source, self._draft.variables)
        step = {"name": name, **step_for(kind, self._sample(kind) or group.sample, columns)}
        is_authorized = "auth" in step or "{{env." in str(step)
        if statuses := self._statuses(kind, is_authorized=is_authorized):
            step["expect"] = {"status": statuses if len(statuses) > 1 else statuses[0]}
        else:
            step["redirects"] = 0  # Where one led is in the log as a request of its own.
        if twin and not kind.is_refused and 404 in statuses:
            comment = f"{comment} The log has both replies for the same URL.".strip()
        if weight and twin and 401 in twin.statuses and not is_authorized:
            comment = f"{comment} The log also has 401s for it, so it probably needs auth or a login.".strip()
        if rows := columns.rows():
            file = f"{identifier(self._path.name.partition('.')[0], 'log')}-data/{source}.jsonl"
            self._draft.files[file] = rows
            self._data[source] = {"file": file, "order": "random"}
        if "{{idempotency_key}}" in step.get("headers", {}).values():
            self._data["idempotency_key"] = {"uuid": True}
        self._journeys[name] = {"weight": weight, "steps": [step]}
        if comment:
            self._draft.comments["journeys", name] = comment

    def _sample(self, kind: Kind) -> list[Exchange]:
        """Without the URLs that were found, and then were not."""
        sample, twin = self._groups[kind].sample, self._groups.get(kind.twin)
        if kind.is_refused or not twin or 404 not in twin.statuses:
            return sample
        in_order = sorted([*sample, *twin.sample], key=lambda each: each.line or 0)
        last_line = {each.url: each.line for each in in_order}
        gone = {each.url for each in twin.sample if each.line == last_line[each.url]}
        return [each for each in sample if each.url not in gone]

    def _statuses(self, kind: Kind, *, is_authorized: bool) -> list[int | str]:
        """Refused requests have their own journey, so a service that refuses everything cannot pass."""
        group, twin = self._groups[kind], self._groups.get(kind.twin)
        statuses = set(group.statuses)
        if twin and kind.is_refused:
            statuses |= twin.statuses  # What was missing then may be there now.
        elif twin and statuses and not self._sample(kind):
            statuses.add(404)
        # A 400 is often for what a plan does not repeat: a bad header, or bytes that were not escaped.
        # A 401 ends once the plan is given the credentials that an access log lacks.
        passing = {400, 401, 403} if is_authorized else {400} if self._has_bodies else {400, 401}
        may_get_in = not twin and statuses & passing
        return [*sorted(statuses), *(["2xx"] if may_get_in else [])]

    def _shared(self) -> dict[str, Any]:
        """Moves what every step has to the `http` section."""
        steps = [journey["steps"][0] for journey in self._journeys.values()]
        shared: dict[str, Any] = {}
        if len(steps) > 1 and all("auth" in step and step["auth"] == steps[0]["auth"] for step in steps):
            shared["auth"] = steps[0]["auth"]
        for name, value in list(steps[0].get("headers", {}).items()) if len(steps) > 1 else ():
            if "{{" not in value.replace("{{env.", "") and all(s.get("headers", {}).get(name) == value for s in steps):
                shared.setdefault("headers", {})[name] = value
        for step in steps:
            if "auth" in shared:
                del step["auth"]
            for name in shared.get("headers", ()):
                del step["headers"][name]
            if step.get("headers") == {}:
                del step["headers"]
        return shared

    def _advice(self, on: list[Kind]) -> list[str]:
        advice = []
        if self._draft.files:
            advice.append("The data holds ids from the log, so the target needs the records that they name.")
        if writes := sum(kind.method in WRITES for kind in on):
            advice.append(f"The plan has {_counted(writes, 'journey')} that will write to the target.")
        if not self._has_bodies and "auth" not in str(self._draft.sections):
            advice.append("A log does not show how users signed in. If they must, add http.auth or a login.")
        if any(map(is_csrf, self._draft.variables)):
            advice.append(
                "A CSRF token belongs to one session. Give that of the cookie's session, or add a login that saves it."
            )
        if troubled := sum(self._groups[kind].troubled for kind in on):
            advice.append(
                f"In the log, {_counted(troubled, 'request')} of these journeys got a 5xx or a 429, or timed out. "
                "The plan counts such replies as errors."
            )
        if len(self._census.hosts) > 1:
            advice.append("The log is of several hosts, and all go to the one target. To test one, filter the log.")
        return advice


def _name(kind: Kind) -> str:
    query = "&".join(dict.fromkeys(name.removesuffix("=") for name in kind.query))
    return scrubbed(f"{kind.method} {kind.template}{'?' if query else ''}{query}")[:150]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"
