"""Recognising the commonest kind of reply at little cost: whole in one read, with a Content-Length.

Taking a reply through the parser's callbacks costs as much as all the rest of a request. A plain reply
needs none of them: httptools checks it in one call. And a service tends to send the same head again and
again, so one that has been checked is remembered by its bytes. Anything else goes the long way.
"""

import re

import httptools

from loadproof.wire.head import REDIRECTS, Head

_MOST_KNOWN = 512
_LONGEST_KNOWN = 4096

# In a plain head, this finds the Content-Length and nothing else.
_FRAMING = re.compile(
    rb"\n(?:content-length: ([0-9]+)(?=\r|$)"
    rb"|connection:(?! keep-alive(?:\r|$))|content-(?:length|encoding)|transfer-encoding|set-cookie|upgrade)"
)
_STATUS_LINES = {b"HTTP/1.1 %d " % status: status for status in {*range(200, 600)} - {204, 304} - REDIRECTS}


class PlainReplies:
    def __init__(self) -> None:
        self.known: dict[bytes, Head] = {}
        self._parser = httptools.HttpResponseParser(None)

    def recognise(self, data: bytes, raw: bytes, length: int) -> Head | None:
        """The head of `data`, if that is exactly one plain reply: `raw`, an empty line and `length` bytes."""
        status = _STATUS_LINES.get(raw[:13])
        lowered = raw.lower()
        if status is None or len(raw) > _LONGEST_KNOWN or _FRAMING.findall(lowered) != [b"%d" % length]:
            return None
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError:
            self._parser = httptools.HttpResponseParser(None)
            return None
        if len(self.known) >= _MOST_KNOWN:
            self.known.clear()
        self.known[raw] = head = Head(raw, lowered, status, length)
        return head
