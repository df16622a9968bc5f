"""The proxies and their toxics. A proxy that is enabled has a link."""

from dataclasses import asdict
from typing import NamedTuple

from loadproof.language.urls import Origin
from loadproof.links.addresses import authority
from loadproof.links.effects import LinkError, LinkSpec
from loadproof.links.toxiproxy.fields import ApiError, Fields
from loadproof.links.toxiproxy.reach import Reach, leads_to_itself
from loadproof.links.toxiproxy.toxics import Toxic
from loadproof.links.toxiproxy.units import ToxicLink
from loadproof.wire.alarms import Alarms

_EXAMPLES = {"name": "redis", "upstream": "127.0.0.1:6379"}


class Settings(NamedTuple):
    name: str
    listen: tuple[str, int]
    upstream: Origin
    upstream_text: str
    enabled: bool

    @property
    def route(self) -> tuple[tuple[str, int], str]:
        return self.listen, self.upstream_text


def read_settings(fields: Fields, reach: Reach, *, place: str = "", before: Settings | None = None) -> Settings:
    """With `before`, what is left out stays as it was, and so does the name."""
    name = before.name if before else fields.get("name", "")
    upstream = fields.get("upstream", before.upstream_text if before else "")
    for key, value in (("name", name), ("upstream", upstream)):
        if not value:
            fix = f'it is missing. Add it, like "{key}": "{_EXAMPLES[key]}".'
            raise ApiError(400, f"missing required field: {key}{place}", key, fix)
    listen = before.listen if before and "listen" not in fields else reach.listen(fields.get("listen", ""))
    origin = reach.upstream(upstream)
    if leads_to_itself(listen, origin):
        fix = "the proxy would lead to itself. Let it listen on another port."
        raise ApiError(400, f"bad request body: {fix}", "listen", fix)
    return Settings(name, listen, origin, upstream, fields.get("enabled", before.enabled if before else True))


class Proxy:
    def __init__(self, settings: Settings, seed: int, alarms: Alarms) -> None:
        self.settings = settings
        self.toxics: dict[str, Toxic] = {}
        self._seed = seed
        self._alarms = alarms
        self._link: ToxicLink | None = None
        self.change(settings)

    def change(self, settings: Settings) -> None:
        """If its port cannot be had, it is left disabled."""
        if self._link and (not settings.enabled or settings.route != self.settings.route):
            self._link.close()
            self._link = None
        self.settings = settings._replace(enabled=self._link is not None)
        if settings.enabled and not self._link:
            host, port = settings.listen
            spec = LinkSpec(settings.name, "tcp", settings.upstream, port)
            try:
                self._link = ToxicLink(spec, host, self._seed, self._alarms)
            except LinkError as error:
                raise ApiError(500, str(error), "listen", str(error)) from None
            self.settings = settings._replace(listen=(host, self._link.port))
            for toxic in list(self.toxics.values()):
                self.put(toxic)

    def enable(self, enabled: bool) -> None:
        self.change(self.settings._replace(enabled=enabled))

    def toxic(self, name: str) -> Toxic:
        if name not in self.toxics:
            raise ApiError(404, "toxic not found")
        return self.toxics[name]

    def put(self, toxic: Toxic) -> None:
        self.toxics[toxic.name] = toxic
        if self._link and (effect := toxic.effect()):
            self._link.apply(toxic.name, effect)

    def remove(self, toxic: Toxic) -> None:
        del self.toxics[toxic.name]
        if self._link:
            self._link.remove(toxic.name)

    def shown_toxics(self) -> list[object]:
        return [asdict(toxic) for toxic in sorted(self.toxics.values(), key=lambda toxic: not toxic.is_upstream)]

    def shown(self) -> dict[str, object]:
        return {
            "name": self.settings.name,
            "listen": authority(*self.settings.listen),
            "upstream": self.settings.upstream_text,
            "enabled": self.settings.enabled,
            "toxics": self.shown_toxics(),
        }


class Proxies:
    def __init__(self, reach: Reach, seed: int) -> None:
        self.reach = reach
        self.by_name: dict[str, Proxy] = {}
        self._seed = seed
        self._alarms = Alarms()

    def get(self, name: str) -> Proxy:
        if name not in self.by_name:
            raise ApiError(404, "proxy not found")
        return self.by_name[name]

    def add(self, settings: Settings) -> Proxy:
        if settings.name in self.by_name:
            raise ApiError(409, "proxy already exists")
        self.by_name[settings.name] = Proxy(settings, self._seed, self._alarms)
        return self.by_name[settings.name]

    def add_or_replace(self, settings: Settings) -> Proxy:
        """One with the same name, address and upstream is left as it is."""
        if existing := self.by_name.get(settings.name):
            if existing.settings.route == settings.route:
                return existing
            self.remove(existing)
        return self.add(settings)

    def remove(self, proxy: Proxy) -> None:
        proxy.enable(False)
        del self.by_name[proxy.settings.name]
