from dataclasses import replace

from loadproof.modes.load import LOAD

GROWTH = replace(LOAD, name="growth")
