"""What a plan says of the data in a database."""

from loadproof.plan.fields import Section


class Tables(Section):
    pass
