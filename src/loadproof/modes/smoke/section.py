from loadproof.plan.fields import Section


class Smoke(Section):
    pass
