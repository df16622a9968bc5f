"""Opening a log or capture of any size, packed with gzip or not."""

import gzip
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from loadproof.language.problems import PlanError, Problem


@contextmanager
def open_log(path: Path, skipped: Counter[str]) -> Iterator[BufferedReader | gzip.GzipFile]:
    """A packed file that stops short, as one does while it is written, is read as far as it goes."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except EOFError:
        skipped["the end of the gzip file, which is cut short"] += 1
    except (gzip.BadGzipFile, zlib.error) as error:
        raise refusal(path, f"this gzip file is damaged ({error}). Copy or pack it again.") from None
    except OSError as error:
        raise refusal(path, f"this file cannot be read: {error.strerror or error}. Check its path.") from None


def refusal(path: Path, message: str, line: int | None = None) -> PlanError:
    return PlanError([Problem(str(path), line, "", message)])


def reasons(skipped: Counter[str]) -> str:
    """A sentence for a refusal, with a space before it."""
    listed = "; ".join(f"{reason} ({count:,})" for reason, count in skipped.most_common(4))
    return f" Left out: {listed}." if listed else ""
