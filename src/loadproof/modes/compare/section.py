from loadproof.plan.fields import Section


class Compare(Section):
    pass
