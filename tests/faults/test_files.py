"""Faults on files of the scratch folder, through the command line."""

import pytest

from tests.faults.plans import causes, fault, fault_of, plan_with
from tests.rig.test_limits import after_mounting

KINDS = {"corrupt_file": "status 500", "remove_file": "status 404"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_is_spoilt_while_the_fault_lasts_and_is_then_as_it_was(loadproof, kind):
    ran = loadproof.run(plan_with(fault(kind, file="{{run.scratch}}/data/note"), step="/file")).ended(0)
    assert "data/note (6 B)" in fault_of(ran)["proof"]
    assert (causes(ran), ran.part(phase="fault")["errors"] > 0.8) == ({KINDS[kind]}, True)
    assert ran.part(phase="after")["errors"] == 0


def test_a_file_on_a_small_disk_is_reached(loadproof):
    after_mounting("true")
    faults = [fault(kind, file="data/note", at=f"{at}s") for at, kind in enumerate(KINDS, 1)]
    faults.append(fault("disk_full", service="app", folder="data", cap="1MiB"))
    ran = loadproof.run(plan_with(*faults, step="/file", seconds=8)).ended(3)  # Nothing fills the disk.
    assert causes(ran) == set(KINDS.values())
    assert ran.part(phase="after")["errors"] == 0


def test_a_file_that_is_not_there_is_inconclusive(loadproof):
    ran = loadproof.run(plan_with(fault("remove_file", file="data/nose"))).ended(3)
    assert "the scratch folder had no file data/nose" in ran.gate("faults-took-effect")["reason"]


@pytest.mark.parametrize("link", ["ln -s $PWD/own/note DATA/note", "ln own/note DATA/note", "ln -sT $PWD/own DATA"])
def test_a_link_never_leads_a_fault_out_of_the_scratch_folder(loadproof, link):
    (loadproof.folder / "own").mkdir()
    loadproof.write("sound\n", "own/note")
    changed = (loadproof.folder / "own/note").stat().st_mtime_ns
    setup = ("mkdir DATA; " * ("-sT" not in link) + link).replace("DATA", "{{run.scratch}}/data")
    ran = loadproof.run(plan_with(fault("corrupt_file", file="data/note"), service={"setup": setup})).ended(4)
    assert "Have setup copy" in ran.result["reason"]
    assert (loadproof.folder / "own/note").stat().st_mtime_ns == changed
