"""What a growth run was to do. The ordinary evidence of one load follows for each size, in this order."""

from loadproof.evidence.events import Record


class GrowthPlanned(Record):
    sizes: list[int]
