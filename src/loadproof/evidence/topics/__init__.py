"""The events of single modes and aspects. Each `Record` of a module here can stand in a run's evidence."""

import operator
import pkgutil
from functools import cache, reduce
from importlib import import_module

import msgspec

from loadproof.evidence.events import Event, Record


@cache
def event_decoder() -> msgspec.json.Decoder[Event]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return msgspec.json.Decoder(reduce(operator.or_, Record.__subclasses__()))
