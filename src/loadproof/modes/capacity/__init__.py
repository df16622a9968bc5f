from dataclasses import replace

from loadproof.modes.load import LOAD

CAPACITY = replace(LOAD, name="capacity")
