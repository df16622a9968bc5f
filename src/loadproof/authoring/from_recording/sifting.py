"""Which requests of a recording become steps: those that a user's actions sent to the service itself."""

import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import unquote, urljoin

from loadproof.authoring.from_recording.steps import Step, reply_header, step_of
from loadproof.formats.recorded import MARK, MOST_BODY_BYTES, Call, fit
from loadproof.formats.triage import is_asset_path
from loadproof.plan.steps import METHODS

_URL = re.compile(r"(?:([A-Za-z][\w+.-]*)://)?(?:([^/?]*)@)?([^/?]*)(.*)", re.S)
_ASSET_TYPE = re.compile(r"(?:image|font|audio|video)/|text/css|\w+/(?:x-)?(?:javascript|font|wasm)")
_ASSET_DESTINATIONS = ("image", "script", "style", "font", "audio", "video", "manifest", "worker", "serviceworker")
_REFUSALS = (401, 403, 407, 408, 429)


class Address(NamedTuple):
    host: str  # With its port, unless that is the usual one. Empty for a link that an earlier reply gave.
    target: str
    credentials: str


def address_of(url: str) -> Address:
    match = _URL.fullmatch(url)
    assert match is not None
    scheme, credentials, host, target = match.groups("")
    if (start := MARK.match(url)) and "." not in start[1]:
        return Address("", url, "")
    host = re.sub(r":(?:80|443)$", "", host if MARK.search(host) else host.lower())
    is_http = scheme.lower() in ("", "http", "https")
    return Address(host if is_http else f"{scheme}:", target if target[:1] == "/" else f"/{target}", credentials)


def sift(calls: list[Call], was_recorded: bool, skipped: Counter[str]) -> tuple[list[Step], str]:
    """The steps, and the host that they went to."""
    wanted = []
    for call in calls:
        if reason := _unwanted(call, was_recorded):
            skipped[reason] += 1
        else:
            wanted.append(call)
    host = _main_host(wanted, was_recorded)
    steps = []
    for call in wanted:
        address = address_of(call.url)
        if address.host not in (host, ""):
            skipped["requests to other hosts"] += 1
            continue
        if address.credentials and not call.basic:
            user, _, password = address.credentials.partition(":")
            call.basic = _unquoted(user), _unquoted(password)
        steps.append(step_of(call, address.target))
    return steps, host


def redirect_of(step: Step) -> Address | None:
    """Where its reply, so far, leads."""
    location = reply_header(step.reply, "location")
    if not (location and step.reply and step.reply.status in (301, 302, 303, 307, 308)):
        return None
    try:
        return address_of(urljoin(step.landing or step.call.url, location).partition("#")[0])
    except ValueError:
        return None


def _unquoted(text: str) -> str:
    return text if MARK.search(text) else fit(unquote(text))


def _unwanted(call: Call, was_recorded: bool) -> str | None:
    has_body = call.header("content-length") not in ("", "0")
    if call.method.lower() not in METHODS:
        return "requests with a method that a plan does not have"
    if call.method == "OPTIONS" and (was_recorded or call.header("access-control-request-method")):
        return "CORS preflights, which only a browser sends"
    is_stream = "event-stream" in call.header("accept") + reply_header(call.reply, "content-type")
    if is_stream or call.header("upgrade") or address_of(call.url).host.endswith(":"):
        return "WebSockets, event streams and other protocols"
    if call.method == "GET" and _is_asset(call, was_recorded):
        return "static assets (scripts, styles, images and fonts)"
    if call.header("sec-purpose") or call.header("ping-to") or call.header("sec-fetch-dest") == "report":
        return "prefetches and reports that the browser sent by itself"
    if isinstance(call.body, str) and len(call.body) > MOST_BODY_BYTES:
        return "requests with a body of over 1 MiB"
    if not was_recorded:
        return None
    if call.reply is None:
        return "requests that got no reply"
    if call.reply.status in _REFUSALS or call.reply.status >= 500:
        return "requests that were refused or failed when they were recorded"
    return "requests whose body is binary, or missing from the export" if has_body and not call.body else None


def _is_asset(call: Call, was_recorded: bool) -> bool:
    """Someone who writes a request for an image down means it. Only a browser fetches them unasked."""
    if call.header("sec-fetch-dest") in _ASSET_DESTINATIONS:
        return True
    if not (was_recorded or "Mozilla/" in call.header("user-agent")):
        return False
    kind = reply_header(call.reply, "content-type").lower()
    is_data = call.reply and call.reply.status < 300 and re.match("text/html|application/json", kind)
    path = call.url.partition("?")[0]
    return bool(_ASSET_TYPE.match(kind) or (is_asset_path(path) and (not is_data or path.endswith(".map"))))


def _main_host(calls: list[Call], was_recorded: bool) -> str:
    """The busiest one. In a browser, trackers can be busier, so it must be on the site of the most visited pages."""
    hosts = Counter(filter(None, (address_of(call.url).host for call in calls)))
    pages = Counter(
        _site(address_of(call.url).host)
        for call in calls
        if was_recorded and call.header("accept").startswith("text/html") and call.header("sec-fetch-dest") != "iframe"
    )
    site = pages.most_common(1)[0][0] if pages else None
    return next((host for host, _ in hosts.most_common() if site in (None, _site(host))), "")


def _site(host: str) -> str:
    name = re.sub(r":\d+$", "", host)
    return "localhost" if name in ("127.0.0.1", "[::1]") else ".".join(name.split(".")[-2:])
