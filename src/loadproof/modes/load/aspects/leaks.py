from loadproof.modes.load.aspects.aspect import Aspect


class LeaksAspect(Aspect):
    pass
