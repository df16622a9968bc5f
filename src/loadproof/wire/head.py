"""The head of a reply. Its fields are looked for only when something asks for them."""

REDIRECTS = frozenset({301, 302, 303, 307, 308})


class Head:
    __slots__ = ("_lowered", "length", "needs_care", "raw", "status")

    def __init__(self, raw: bytes, lowered: bytes, status: int, length: int = -1) -> None:
        self.raw = raw
        self.status = status
        self._lowered = lowered
        self.length = length  # Of the body, for a plain reply.
        self.needs_care = length < 0 and (status in REDIRECTS or self.has(b"set-cookie"))

    def has(self, name: bytes) -> bool:
        """`name` is in lower case, here and below."""
        return self._lowered.find(b"\n%b:" % name) >= 0

    def values(self, name: bytes) -> list[bytes]:
        label = b"\n%b:" % name
        found = []
        position = self._lowered.find(label)
        while position >= 0:
            end = self.raw.find(b"\r", position)
            found.append(self.raw[position + len(label) : end if end >= 0 else None].strip(b" \t"))
            position = self._lowered.find(label, position + 1)
        return found

    def get(self, name: bytes) -> str | None:
        """A field's value. Repeated fields are joined, as RFC 9110 says."""
        found = self.values(name)
        return b", ".join(found).decode(errors="surrogateescape") if found else None
