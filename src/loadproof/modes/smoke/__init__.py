from dataclasses import replace

from loadproof.modes.load import LOAD

SMOKE = replace(LOAD, name="smoke")
