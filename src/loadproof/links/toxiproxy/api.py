"""Toxiproxy's routes. Each gives a status, and what to send as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

from loadproof.links.toxiproxy.fields import ApiError, Fields, parse_body
from loadproof.links.toxiproxy.proxies import Proxies, read_settings
from loadproof.links.toxiproxy.toxics import read_toxic

Reply = tuple[int, object]

_VERSION = "2.12.0-loadproof"  # Clients read it to learn which API they are speaking to.


class Api:
    """It handles one request."""

    def __init__(self, proxies: Proxies, body: bytes) -> None:
        self._proxies = proxies
        self._body = body

    def respond(self, method: str, path: Sequence[str]) -> Reply:
        handlers: dict[str, Callable[..., Reply]]
        match path:
            case ["version"]:
                handlers = {"GET": lambda: (200, {"version": _VERSION})}
            case ["reset"]:
                handlers = {"POST": self._reset}
            case ["populate"]:
                handlers = {"POST": self._populate}
            case ["proxies"]:
                handlers = {"GET": self._list, "POST": self._create}
            case ["proxies", _]:
                handlers = {"GET": self._show, "POST": self._update, "PATCH": self._update, "DELETE": self._delete}
            case ["proxies", _, "toxics"]:
                handlers = {"GET": self._list_toxics, "POST": self._create_toxic}
            case ["proxies", _, "toxics", _]:
                update = self._update_toxic
                handlers = {"GET": self._show_toxic, "POST": update, "PATCH": update, "DELETE": self._delete_toxic}
            case _:
                raise ApiError(404, "page not found")
        if method not in handlers:
            raise ApiError(405, "method not allowed")
        return handlers[method](*path[1::2])

    def _fields(self) -> Fields:
        return Fields(parse_body(self._body))

    def _reset(self) -> Reply:
        for proxy in self._proxies.by_name.values():
            for toxic in list(proxy.toxics.values()):
                proxy.remove(toxic)
        for proxy in self._proxies.by_name.values():
            proxy.enable(True)
        return 204, None

    def _populate(self) -> Reply:
        entries = parse_body(self._body)
        done: list[object] = []
        try:
            if not isinstance(entries, list):
                raise ApiError(400, "bad request body: it must be a list of proxies")
            wanted = [
                read_settings(Fields(entry), self._proxies.reach, place=f" at proxy {number}")
                for number, entry in enumerate(entries, 1)
            ]
            for settings in wanted:
                done.append(self._proxies.add_or_replace(settings).shown())
        except ApiError as error:
            return error.status, {"error": str(error), "status": error.status, "proxies": done}
        return 201, {"proxies": done}

    def _list(self) -> Reply:
        return 200, {name: proxy.shown() for name, proxy in self._proxies.by_name.items()}

    def _create(self) -> Reply:
        return 201, self._proxies.add(read_settings(self._fields(), self._proxies.reach)).shown()

    def _show(self, name: str) -> Reply:
        return 200, self._proxies.get(name).shown()

    def _update(self, name: str) -> Reply:
        proxy = self._proxies.get(name)
        proxy.change(read_settings(self._fields(), self._proxies.reach, before=proxy.settings))
        return 200, proxy.shown()

    def _delete(self, name: str) -> Reply:
        self._proxies.remove(self._proxies.get(name))
        return 204, None

    def _list_toxics(self, name: str) -> Reply:
        return 200, self._proxies.get(name).shown_toxics()

    def _create_toxic(self, name: str) -> Reply:
        proxy = self._proxies.get(name)
        toxic = read_toxic(self._fields())
        if toxic.name in proxy.toxics:
            raise ApiError(409, "toxic already exists")
        proxy.put(toxic)
        return 200, asdict(toxic)

    def _show_toxic(self, name: str, toxic_name: str) -> Reply:
        return 200, asdict(self._proxies.get(name).toxic(toxic_name))

    def _update_toxic(self, name: str, toxic_name: str) -> Reply:
        proxy = self._proxies.get(name)
        toxic = proxy.toxic(toxic_name).updated(self._fields())
        proxy.put(toxic)
        return 200, asdict(toxic)

    def _delete_toxic(self, name: str, toxic_name: str) -> Reply:
        proxy = self._proxies.get(name)
        proxy.remove(proxy.toxic(toxic_name))
        return 204, None
