"""Turning the values that a reply gave, and a later request used, into `save` and a template.

Equal text is not enough: a page number 2 is not the id 2. A long, unusual value counts wherever it turns up. A short
one counts only where the names agree, as `/orders/2` does with the `id` of a reply from `/orders`. A value that the
client sent before any reply gave it is the client's own.
"""

import re
from collections import defaultdict
from functools import partial
from typing import Any
from urllib.parse import unquote

from loadproof.authoring.from_recording.offers import (
    Offer,
    field_pattern,
    is_distinctive,
    is_like_an_id,
    kinds_in,
    link_offer,
    names_an_id,
    offers_of,
)
from loadproof.authoring.from_recording.secrets import is_user_name
from loadproof.authoring.from_recording.steps import UUID, Names, Slot, Step, cookies_in, literally
from loadproof.formats.credentials import is_csrf, is_secret_name
from loadproof.formats.recorded import MARK, mark, plain_name

_PAGES_SEARCHED = 5
_UNIQUE_HEADER = re.compile(r"(?:x-)?(?:idempotency-key|(?:request|correlation)-id)", re.I)
_CSRF_COOKIES = {"x-csrftoken": "csrftoken", "x-xsrf-token": "XSRF-TOKEN"}


class Correlation:
    def __init__(self, steps: list[Step], has_login: bool) -> None:
        self._has_login = has_login
        self.unlisted: set[str] = set()  # Names of saved values that were not picked from a list.
        self._names = Names(name for step in steps for name in step.saves)
        self._earlier: list[Step] = []
        self._offers: dict[str, list[tuple[Step, Offer]]] = defaultdict(list)
        self._ids: dict[tuple[frozenset[str], str], str] = {}  # What each id became when it was first used.
        self._sent: set[str] = set()
        self._typed: set[str] = set()
        for step in steps:
            self.unlisted |= {name for name, source in step.saves.items() if "[" not in source.get("json", "")}
            offers = list(offers_of(step))
            step.rewrite(partial(self._replace, step, [slot.value for slot in step.slots() if slot.place == "path"]))
            for offer in reversed(offers):
                self._offers[offer.value].append((step, offer))
            self._earlier.append(step)

    def _replace(self, step: Step, segments: list[str], slot: Slot) -> str:
        if not slot.value or MARK.fullmatch(slot.value) or slot.place == "basic":
            return slot.value
        if slot.place == "header" and _UNIQUE_HEADER.fullmatch(slot.name) and re.fullmatch(UUID, slot.value):
            return mark("data.uuid")
        if found := self._token(slot) or self._csrf(step, slot) or self._id(slot, segments):
            return found
        new = literally(slot.value, partial(re.sub, r"[\w.~-]{16,}", self._embedded))
        self._sent.add(slot.value)
        if slot.place in ("query", "body") and not is_secret_name(slot.name) and not is_user_name(slot.name):
            self._typed.add(slot.value)
        return new

    def _embedded(self, word: re.Match[str]) -> str:
        return self._token(Slot("text", "", word[0])) or word[0]

    def _token(self, slot: Slot) -> str | None:
        is_secret = is_secret_name(slot.name)
        if slot.value in self._sent:
            return None
        for giver, offer in reversed(self._offers.get(slot.value, ())):
            is_alike = is_secret and slot.place != "path" and is_secret_name(offer.name)
            is_tag = slot.name.lower() == "if-match" and offer.name.lower() == "etag"
            if is_distinctive(slot.value) or is_alike or is_tag:
                if names_an_id(offer.name) and not is_secret:
                    giver, offer = self._first_giver(slot.value)
                return self._save(giver, offer, slot)
        return None

    def _first_giver(self, value: str) -> tuple[Step, Offer]:
        """Later replies repeat an id, but the first is where it came from."""
        offers = self._offers[value]
        return [each for each in offers if each[0] is offers[0][0]][-1]

    def _csrf(self, step: Step, slot: Slot) -> str | None:
        """A token that no recorded reply shows, since bodies or cookies were stripped. It is sought where most are."""
        if not is_csrf(slot.name) or slot.place == "path" or "nonce" in slot.name or not self._earlier:
            return None
        pages = [each for each in self._earlier if each.is_page or (each.reply is None and not each.writes)]
        giver = (pages or self._earlier)[-1]
        source: dict[str, Any]
        if slot.place == "header":
            jar = {unquote(value): (name, value) for name, value in cookies_in(step.call.headers, "cookie")}
            cookie, raw = jar.get(slot.value, (_CSRF_COOKIES.get(slot.name.lower()), slot.value))
            if slot.value in jar and raw not in self._offers and not self._has_login:
                return None  # It is part of a session from before the recording.
            source = {"cookie": cookie} if cookie else {"regex": field_pattern("csrf-token", "meta", "content")}
            source |= {"decode": True} if raw != slot.value else {}
        else:
            source = {"regex": field_pattern(slot.name)}
        if "regex" in source and (not pages or (giver.reply_text and not re.search(source["regex"], giver.reply_text))):
            return None
        if not giver.reply_text or "cookie" in source:
            giver.note = f"No recorded reply shows {slot.name}, so its place here is a guess."
        return self._save(giver, Offer(slot.value, slot.name, source), slot)

    def _id(self, slot: Slot, segments: list[str]) -> str | None:
        is_named = slot.place in ("query", "body") and names_an_id(slot.name)
        if not is_named and slot.place != "path":
            return None
        kinds = kinds_in(slot.name) or next((kinds_in(each) for each in segments[::-1] if each.isalpha()), frozenset())
        if (kinds, slot.value) not in self._ids:
            found = self._given_id(slot, kinds) or self._linked_id(slot, segments)
            self._ids[kinds, slot.value] = self._save(*found, slot) if found else ""
        return self._ids[kinds, slot.value]

    def _given_id(self, slot: Slot, kinds: frozenset[str]) -> tuple[Step, Offer] | None:
        fitting = [
            (giver, offer)
            for giver, offer in self._offers.get(slot.value, ())
            if names_an_id(offer.name)
            and (kinds & offer.context or (offer.name == slot.name and slot.place != "path" and not offer.is_listed))
        ]
        made = [each for each in fitting if each[0].call.method == "POST" and not each[1].is_listed]
        return (made or fitting)[-1] if fitting else None

    def _linked_id(self, slot: Slot, segments: list[str]) -> tuple[Step, Offer] | None:
        if not is_like_an_id(slot.value) or slot.place == "body":
            return None
        following = segments[segments.index(slot.value) + 1 :][:1] if slot.value in segments else []
        for giver in reversed(self._earlier[-_PAGES_SEARCHED:]):
            if offer := link_offer(giver, slot, "".join(following), self._typed):
                return giver, offer
        return None

    def _save(self, giver: Step, offer: Offer, slot: Slot) -> str:
        name = next((name for name, source in giver.saves.items() if source == offer.source), None)
        if name is None:
            name = self._names.new(_name_for(offer, slot))
            giver.saves[name] = offer.source
        if not offer.is_listed:
            self.unlisted.add(name)
        return mark(name)


def _name_for(offer: Offer, slot: Slot) -> str:
    if is_csrf(offer.name) or is_csrf(slot.name):
        return "csrf_token"
    name = plain_name(offer.name)
    if names_an_id(name) and not kinds_in(name):
        owner = kinds_in(slot.name) if slot.place == "path" and slot.name.isalpha() else offer.context
        return plain_name("_".join([*sorted(owner), name]))
    return name
