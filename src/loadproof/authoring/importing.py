"""From a file of any known kind to a Draft. An importer is loaded only when a file needs it."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from loadproof.authoring.draft import Draft
from loadproof.formats.kinds import Kind, is_packed, kind_of, unpacked_start
from loadproof.language.problems import PlanError, Problem

MAX_UNPACKED_BYTES = 2**28  # For all but logs, which are streamed.


def draft_from(path: Path) -> Draft:
    kind = kind_of(path)
    if kind in ("access-log", "goreplay") or not is_packed(path):
        return _imported(path, kind)
    content = unpacked_start(path, MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise PlanError(
            [Problem(str(path), None, "", "unpacked, it is over the limit of 256 MiB. Use a smaller file.")]
        )
    with TemporaryDirectory(prefix="loadproof-") as folder:
        plain = Path(folder, path.name)
        plain.write_bytes(content)
        try:
            draft = _imported(plain, kind)
        except PlanError as error:
            raise PlanError(
                replace(each, source=str(path)) if each.source == str(plain) else each for each in error.problems
            ) from None
    draft.summary = draft.summary.replace(str(plain), str(path))
    return draft


def _imported(path: Path, kind: Kind) -> Draft:
    if kind == "openapi":
        from loadproof.authoring.from_document import draft_from_document

        return draft_from_document(path)
    if kind in ("access-log", "goreplay"):
        from loadproof.authoring.from_log import draft_from_log

        return draft_from_log(path, kind)
    from loadproof.authoring.from_recording import draft_from_recording

    return draft_from_recording(path, kind)
