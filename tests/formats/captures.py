"""GoReplay records, written out."""


def record(kind, key, seconds, first, headers=None, body=b""):
    body = body.encode() if isinstance(body, str) else body
    headers = headers or {}
    if body and "Transfer-Encoding" not in headers:
        headers = {"Content-Length": len(body)} | headers
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    meta = f"{kind} {key:024x} {1735138691 * 10**9 + int(seconds * 1e9)} 0"
    return f"{meta}\n{first}\r\n{head}\r\n".encode() + body + "\n🐵🙈🙉\n".encode()


def request(key, line, headers=None, body=b"", seconds=0):
    return record(1, key, seconds, f"{line} HTTP/1.1", headers, body)


def reply(key, status, seconds=0, body=b""):
    return record(2, key, seconds, f"HTTP/1.1 {status} Words", body=body)
