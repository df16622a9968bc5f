"""The user's own fault, through the command line."""

import pytest

from tests.faults.plans import causes, fault, fault_of, plan_with

NOTE = "{{run.scratch}}/data/note"
HIDING = {"run": f"mv {NOTE} hidden", "undo": f"mv hidden {NOTE}", "proof": "test -e hidden"}


def test_a_command_takes_effect_is_proven_and_is_undone(loadproof):
    ran = loadproof.run(plan_with(fault("command", **HIDING), step="/file")).ended(0)
    assert (fault_of(ran)["proof"], causes(ran)) == ("its proof held", {"status 404"})
    assert ran.part(phase="fault")["errors"] > 0.5
    assert ran.part(phase="after")["errors"] == 0


def test_a_command_that_keeps_running_is_ended_and_without_a_proof_the_report_says_so(loadproof):
    ran = loadproof.run(plan_with(fault("command", run="sleep 999", undo="touch undone"))).ended(0)
    assert (loadproof.folder / "undone").exists()
    assert [line for line in ran.result["not_tested"] if "Add a proof" in line]


@pytest.mark.parametrize(
    ("keys", "gate", "reason"),
    [
        ({"run": "echo no such unit; exit 5"}, "faults-took-effect", "exited with code 5: no such unit"),
        ({"proof": "false"}, "faults-took-effect", "its proof never exited with 0"),
        ({"undo": "echo locked out; exit 3"}, "faults-undone", "its undo exited with code 3: locked out"),
        ({"proof": "true"}, "faults-undone", "its proof still held 10 s after the undo"),
    ],
)
def test_a_command_that_did_nothing_or_was_not_undone_is_inconclusive(loadproof, keys, gate, reason):
    ran = loadproof.run(plan_with(fault("command", **({"run": "true", "undo": "true"} | keys)), seconds=6)).ended(3)
    assert reason in ran.gate(gate)["reason"]


def test_an_undo_that_does_not_heal_fails(loadproof):
    ran = loadproof.run(plan_with(fault("command", run=HIDING["run"], undo="true"), step="/file")).ended(1)
    assert ran.criterion("health comes back")["outcome"] == "fail"
    assert fault_of(ran)["summary"].endswith("health never came back")
