from loadproof.modes.load.aspects.aspect import Aspect


class QueriesAspect(Aspect):
    pass
