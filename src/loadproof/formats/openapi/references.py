"""Following `$ref`s, within a document and to the files near it.

A document may come from anyone, and what it refers to can end up in a plan and be sent. So a reference reaches only
JSON and YAML files of the document's own project, none of them hidden, and nothing is ever fetched.
"""

import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from loadproof.formats.structured import MAX_BYTES, read_structured
from loadproof.language.problems import PlanError, Problem
from loadproof.language.text import one_line

MAX_FILES = 2000
MAX_HOPS = 50


class UnreadError(Exception):
    """A reference is not followed. The text says what kind it is."""


class Located(NamedTuple):
    value: Any
    file: Path  # The references within it start from here.


class References:
    def __init__(self, path: Path, document: Any) -> None:
        self.main = path.resolve()
        self.unread: Counter[str] = Counter()
        self._source = str(path)
        self._project = _project_of(self.main.parent)
        self._documents = {self.main: document}
        self._bytes = 0
        self._found: dict[tuple[Path, str], Located | str] = {}
        self._anchors: dict[Path, dict[str, Any]] = {}

    def target(self, reference: str, file: Path) -> Located:
        """What one reference names. It can be a reference itself."""
        if (file, reference) not in self._found:
            try:
                self._found[file, reference] = self._find(reference, file)
            except UnreadError as error:
                self._found[file, reference] = str(error)
                self.unread[str(error)] += 1
        found = self._found[file, reference]
        if isinstance(found, str):
            raise UnreadError(found)
        return found

    def followed(self, value: Any, file: Path) -> Located:
        """The map at the end of any references."""
        for _ in range(MAX_HOPS):
            if not isinstance(value, dict):
                return Located({}, file)
            if not isinstance(value.get("$ref"), str):
                return Located(value, file)
            value, file = self.target(value["$ref"], file)
        reason = "a $ref that leads only to other $refs"
        self.unread[reason] += 1
        raise UnreadError(reason)

    def _find(self, reference: str, file: Path) -> Located:
        name, _, fragment = reference.partition("#")
        if name:
            file = self._load(name, file)
        value = self._documents[file]
        fragment = unquote(fragment)
        try:
            if fragment and not fragment.startswith("/"):
                return Located(self._anchors_of(file)[fragment], file)
            for key in pointer_keys(fragment):
                value = value[int(key)] if isinstance(value, list) else value[key]
        except (LookupError, TypeError, ValueError):
            raise UnreadError(f"a $ref to {one_line(reference, 80)}, which does not exist") from None
        return Located(value, file)

    def _load(self, name: str, beside: Path) -> Path:
        if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:|//", name):
            raise UnreadError("a $ref to a URL, which is never fetched (save the file beside the document)")
        try:
            file = (beside.parent / unquote(name).replace("\\", "/")).resolve()
            if file in self._documents:
                return file
            if not self._is_near(file):
                raise UnreadError("a $ref to a file that is hidden, outside the project, or not JSON or YAML")
            if not file.is_file():
                raise FileNotFoundError
            self._bytes += file.stat().st_size
        except (OSError, ValueError, RuntimeError):
            raise UnreadError(f"a $ref to the file {one_line(name, 80)}, which does not exist") from None
        if self._bytes > MAX_BYTES or len(self._documents) > MAX_FILES:
            limit = f"{MAX_FILES:,} files or {MAX_BYTES >> 20} MiB"
            message = f"the files that it refers to are over the limit of {limit}. Import a part of the API."
            raise PlanError([Problem(self._source, None, "", message)])
        self._documents[file] = read_structured(file)
        return file

    def _is_near(self, file: Path) -> bool:
        if not file.is_relative_to(self._project) or file.suffix.lower() not in (".json", ".yaml", ".yml"):
            return False
        start = self.main.parent if file.is_relative_to(self.main.parent) else self._project
        return not any(part.startswith(".") for part in file.relative_to(start).parts)

    def _anchors_of(self, file: Path) -> dict[str, Any]:
        if file not in self._anchors:
            anchors = self._anchors[file] = {}
            waiting = [self._documents[file]]
            while waiting:
                node = waiting.pop()
                if isinstance(node, dict) and isinstance(node.get("$anchor"), str):
                    anchors[node["$anchor"]] = node
                waiting += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        return self._anchors[file]


def pointer_keys(pointer: str) -> list[str]:
    return [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]


def _project_of(folder: Path) -> Path:
    """The repository that holds a folder, or else the working folder if that does. A home is no project."""
    around = [each for each in (folder, *folder.parents) if len(each.parts) > 2 and each != Path.home()]
    repositories = [each for each in around if (each / ".git").exists()]
    return repositories[0] if repositories else Path.cwd() if Path.cwd() in around else folder
