"""Words for text columns. Faker is slow, so each kind is made once, as a pool that rows draw from."""

import re
from collections.abc import Callable
from typing import Any

from faker import Faker

from loadproof.language.problems import nearest

_POOL = 1000
_PEOPLE = r"user|customer|person|people|author|employee|member|contact|account|student|patient|client|staff"

# A pattern for a column's name, and its text. Hosts, addresses and numbers are those kept for examples, since a service
# may call what it finds.
_TEXTS: dict[str, Callable[[Any], str]] = {
    r"e_?mail(_address)?": lambda fake: f"{fake.user_name()}@example.com",
    r"(first|given)_?name": lambda fake: fake.first_name(),
    r"(last|family|sur)_?name": lambda fake: fake.last_name(),
    r"user_?name|login|handle|nick_?name": lambda fake: fake.user_name(),
    r"(full|display)_?name|author|owner|customer": lambda fake: fake.name(),
    r"(company|organi[sz]ation|vendor|supplier)(_name)?": lambda fake: fake.company(),
    r"(phone|mobile|fax|tel)(_?number)?": lambda fake: fake.numerify("+1-%##-555-01##"),
    r"ip(_addr|_address)?": lambda fake: f"192.0.2.{fake.random_int(1, 254)}",
    r"url|uri|link|website|homepage|avatar|image": lambda fake: f"https://example.com/{fake.slug()}",
    r"host(name)?|domain": lambda fake: f"{fake.word()}.example.com",
    r"address\d?|street": lambda fake: fake.street_address(),
    r"city|town": lambda fake: fake.city(),
    r"country_code": lambda fake: fake.country_code(),
    r"country": lambda fake: fake.country(),
    r"zip(_?code)?|post(al)?_?code": lambda fake: fake.postcode(),
    r"currency(_code)?": lambda fake: fake.currency_code(),
    r"lang(uage)?(_code)?|locale": lambda fake: fake.language_code(),
    r"time_?zone|tz": lambda fake: fake.timezone(),
    r"colou?r": lambda fake: fake.color_name(),
    r"slug": lambda fake: fake.slug(),
    r"file(_?name)?|path": lambda fake: fake.file_name(),
    r"password|hash|digest|token|secret|checksum|key": lambda fake: fake.sha1(),
    r"sku|code|number|ref(erence)?|id": lambda fake: fake.bothify("??####").upper(),
    r"status|state": lambda fake: fake.random_element(("active", "done", "new", "pending", "closed")),
    r"type|kind|category|role|tag": lambda fake: fake.random_element(("basic", "standard", "premium", "other")),
    r"title|subject|headline|summary": lambda fake: fake.sentence(5).rstrip("."),
    r"description|body|content|text|comment|notes?|message|bio": lambda fake: fake.paragraph(3),
}


class Vocabulary:
    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._fake = Faker("en_US", use_weighting=False)
        self._pools: dict[str, list[Any]] = {}

    def for_column(self, table: str, column: str, longest: int | None) -> list[str]:
        """`column` is in snake case."""
        if column == "name" and re.search(_PEOPLE, table, re.I):
            column = "full_name"
        elif column.endswith("country") and (longest or 4) < 4:
            column = "country_code"
        for pattern, make in _TEXTS.items():
            if re.search(rf"(?:^|_)(?:{pattern})$", column):
                return self._pool(pattern, make)
        return self._pool("words", lambda fake: " ".join(fake.words(2)))

    def from_provider(self, name: str) -> list[Any]:
        known = [each for provider in self._fake.providers for each in dir(provider) if not each.startswith("_")]
        if name not in known or not callable(getattr(self._fake, name, None)):
            guess = nearest(name, known)
            advice = f'Did you mean "{guess}"?' if guess else "Use one such as iban."
            raise ValueError(f'Faker has no provider named "{name}". {advice}')
        try:
            return self._pool(f"provider {name}", lambda fake: getattr(fake, name)())
        except Exception as error:  # Providers have no common error.
            raise ValueError(f'Faker\'s "{name}" cannot be used as it is ({error}). Choose another.') from None

    def _pool(self, name: str, make: Callable[[Any], Any]) -> list[Any]:
        if name not in self._pools:
            self._fake.seed_instance(f"{self._seed}/{name}")
            self._pools[name] = [make(self._fake) for _ in range(_POOL)]
        return self._pools[name]
