"""Run folders made from written-out evidence, by the code that makes real ones."""

from msgspec.structs import replace

from loadproof.evidence import events
from loadproof.evidence.folder import Manifest, RunFolder
from loadproof.runner.accounts import publish
from tests.judge.histories import evenly, history, terms


def steady(ms, count=100, **more):
    return history(evenly([ms] * count), **more)


def store_run(
    store, evidence, *require, name="shop", mode="load", healthy=(), plan="", ending=None, reported=True, **environment
):
    """`evidence` is one load's, or a map of tests to theirs. `ending` is a list of its last events."""
    folder = RunFolder.create(store, name)
    whole = Manifest(
        id=folder.path.name, name=name, mode=mode, seed=1, reproduce="loadproof run", environment=environment
    )
    parts = [(folder, whole, evidence)]
    if isinstance(evidence, dict):
        places = [f"tests/{number}-test" for number in range(len(evidence))]
        folder.freeze(replace(whole, tests=places), "")
        parts = [
            (RunFolder(folder.path / place), replace(whole, id=f"{whole.id}-{place}", name=test), own)
            for place, (test, own) in zip(places, evidence.items(), strict=True)
        ]
    for own, manifest, stream in parts:
        own.freeze(manifest, f"name: {name}\n{plan}\n")
        with own.recording() as record:
            for event in (
                terms(*require, healthy=healthy),
                *stream,
                *([events.Finished()] if ending is None else ending),
            ):
                record(event)
    if reported:
        publish(folder)
    return folder


def snapshot(store):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in store.rglob("*")}
