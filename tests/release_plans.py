"""Running short forms of the release plans in examples/."""

from tests.rig.test_limits import with_cgroups


def run_short(loadproof, plan, changes, only):
    words = [word for change in changes for word in ("--set", change)]
    words += [word for name in only for word in ("--only", name)]
    return loadproof("run", plan, "--seed", 1, *words, prefix=with_cgroups())


def by(key, items):
    return {item[key]: item for item in items}
