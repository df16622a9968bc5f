from dataclasses import replace

from loadproof.modes.load import LOAD

COMPARE = replace(LOAD, name="compare")
