"""The head of a reply. Its fields are looked for only when something asks for them."""

REDIRECTS = frozenset({301, 302, 303, 307, 308})


class Head:
    __slots__ = ("_lowered", "length", "needs_care", "raw", "status")

    def __init__(self, raw: bytes, status: int) -> None:
        self.raw = raw
        self.status = status
        self._lowered = lowered = raw.lower()
        self.length = -1  # Known only for a head that can be recognised again.
        self.needs_care = status in REDIRECTS or b"\nset-cookie:" in lowered

    def has(self, name: bytes) -> bool:
        """`name` is in lower case, here and below."""
        return b"\n%b:" % name in self._lowered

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
