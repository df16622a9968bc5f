from loadproof.modes.load.aspects.aspect import Aspect


class LimitsAspect(Aspect):
    pass
