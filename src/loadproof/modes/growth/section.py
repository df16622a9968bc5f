from loadproof.plan.fields import Section


class Growth(Section):
    pass
