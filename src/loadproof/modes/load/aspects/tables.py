from loadproof.modes.load.aspects.aspect import Aspect


class TablesAspect(Aspect):
    pass
