"""The secrets that a start command spells out, turned into variables."""

import re

from loadproof.evidence.secrets import Masker, is_credential

_SETTING = re.compile(r"(?<![\w.-])(-*[A-Za-z][\w.-]*)=", re.ASCII)
_VALUE = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?:\\.|[^\s'"&])+""")
_VARIABLE = re.compile(r"\{\{env\.(\w+)\}\}")
_URL_SECRET = re.compile(r"(://[^/\s:@]*:|://(?=[\w-]{16,}@))([^/\s]+)(?=@)")  # A password, or a key in a user's place.


class Credentials:
    """Secrets that differ never share a variable."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def taken_from(self, words: list[str]) -> list[str]:
        return [self._word(before, word) for before, word in zip(["", *words], words, strict=False)]

    def _word(self, before: str, word: str) -> str:
        is_flags_value = re.fullmatch(r"--[A-Za-z][\w.-]*", before, re.ASCII) and not word.startswith("-")
        if is_flags_value and is_credential(before) and _is_spelled_out(word):
            return self._variable(before, word)
        word = _URL_SECRET.sub(self._url_secret, self._settings(word))
        if "{{" in word or "$" in word or Masker().mask(word) == word:
            return word
        setting = _SETTING.match(word)
        if setting:
            return setting[0] + self._variable(setting[1], word[setting.end() :])
        return self._variable(before if is_flags_value else "SECRET", word)

    def _settings(self, word: str) -> str:
        """They can be inside a word too, as in --env=TOKEN=x, or in a URL's query."""
        parts, done = [], 0
        for setting in _SETTING.finditer(word):
            value = _VALUE.match(word, setting.end())
            if setting.start() >= done and value and is_credential(setting[1]) and _is_spelled_out(value[0]):
                parts += [word[done : value.start()], self._variable(setting[1], value[0])]
                done = value.end()
        return "".join(parts) + word[done:]

    def _url_secret(self, found: re.Match[str]) -> str:
        is_variable = found[2].startswith(("$", "{{"))
        return found[0] if is_variable else found[1] + self._variable("URL_PASSWORD", found[2])

    def _variable(self, setting: str, value: str) -> str:
        wanted = re.sub(r"\W", "_", re.sub(r"^-D(?=[a-z])|^-+", "", setting)).upper()
        name, number = wanted, 1
        while self._values.setdefault(name, value) != value:
            number += 1
            name = f"{wanted}_{number}"
        return "{{env." + name + "}}"


def through_the_environment(script: str, quote: str) -> tuple[list[str], str]:
    """Settings to put before `sh -c`, and its script. A value inside the script would be parsed a second time."""

    def reference(found: re.Match[str]) -> str:
        still_open = re.sub(r"""'[^']*'|"[^"]*"|[^'"]+""", "", script[: found.start()])[:1]
        text = still_open + f'"${found[1]}"' + still_open
        return re.sub(r'["$]', r"\\\g<0>", text) if quote == '"' else text

    names = dict.fromkeys(_VARIABLE.findall(script))
    return [name + "={{env." + name + "}}" for name in names], _VARIABLE.sub(reference, script)


def _is_spelled_out(value: str) -> bool:
    return bool(value.strip("'\"")) and (value.startswith("'") or not value.lstrip('"').startswith("$"))
