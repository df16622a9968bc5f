from loadproof.plan.fields import Section


class Capacity(Section):
    pass
