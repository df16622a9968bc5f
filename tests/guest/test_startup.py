import ast
import os
import signal
import sys
import venv

import psutil
import pytest

from tests.guest.hosting import Host, error_in, hold
from tests.running import ROOT, wait_for

RAISED = "KeyError: 'planted'"
WORK = "def work(): return 1"


@pytest.mark.parametrize("path", sorted((ROOT / "src/loadproof/guest").rglob("*.py")), ids=lambda path: path.name)
def test_the_guest_is_python_3_9_and_the_standard_library(path):
    nodes = list(ast.walk(ast.parse(path.read_text(), feature_version=(3, 9))))
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names


def test_it_works_where_loadproof_is_not_installed_and_leaves_the_path_as_it_was(host, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    host.install("functions").start(WORK, python=str(tmp_path / "bare/bin/python"), PYTHONPATH="/one:/two")
    assert host("sys.path[1:3]") == ["/one", "/two"]
    assert str(host.hook_folder) not in host("sys.path")
    assert host("import loadproof") == "ModuleNotFoundError: No module named 'loadproof'"
    assert host("import threading; threading.active_count()") == 1
    host.order(error_in("prompt:work"))
    assert host("work()") == RAISED


def test_another_sitecustomize_runs_once_and_keeps_its_name(host, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.runs = getattr(sys, 'runs', 0) + 1\nMINE = True\n")
    host.install("functions").start(PYTHONPATH=str(tmp_path))
    assert host("import sitecustomize; [sitecustomize.MINE, sys.runs]") == [True, 1]
    assert host.board.was_greeted


def test_a_folder_too_long_for_a_socket_address(tmp_path):
    (folder := tmp_path / ("long" * 40)).mkdir()
    with Host(folder) as host:
        host.install("functions").start(WORK).order(error_in("__main__:work"))
        assert host("work()") == RAISED


def test_the_faults_are_lifted_when_the_runner_goes(host):
    host.install("functions", "holding").start(f"{WORK}\nimport threading\nlock = threading.Lock()")
    host.order(error_in("__main__:work"))
    host.order(hold("__main__:lock"), "lock")
    wait_for(lambda: host("lock.locked()"))
    assert host("work()") == RAISED
    host.hang_up()
    wait_for(lambda: host("[work(), lock.locked()]") == [1, False])


def test_a_process_that_starts_during_a_fault_is_under_it_from_its_first_call(host, tmp_path):
    (tmp_path / "late.py").write_text(WORK)
    host.install("functions").order(error_in("late:work"))
    host.start(PYTHONPATH=str(tmp_path))
    assert host("'late' in sys.modules") is False
    assert host("import late; late.work()") == RAISED
    child = (
        "import subprocess; subprocess.run([sys.executable, '-c', 'import late; late.work()'], stderr=-3).returncode"
    )
    assert host(child) == 1
    assert host.lift().count("struck") == 2
    assert [host("late.work()"), host(child)] == [1, 0]
    assert host("[finder for finder in sys.meta_path if 'loadproof' in repr(finder)]") == []


def test_a_child_forked_during_a_fault_is_under_it_and_is_freed_with_its_parent(host):
    host.install("functions", "holding").start("""
        import multiprocessing, threading
        lock = threading.Lock()
        def work(): return 1
        def look():
            try:
                return work()
            except KeyError:
                return "raised"
        def is_locked(): return lock.locked()
    """)
    host.order(error_in("__main__:work"))
    host.order(hold("__main__:lock"), "lock")
    wait_for(lambda: host("is_locked()"))
    assert host("child = multiprocessing.get_context('fork').Pool(1); child.apply(look)") == "raised"
    wait_for(lambda: host("child.apply(is_locked)"))
    assert host.lift().count("struck") == 1
    assert host.lift("lock").count("held __main__:lock") == 2
    assert host("[child.apply(look), child.apply(is_locked), is_locked(), child.terminate()]") == [
        1,
        False,
        False,
        None,
    ]


def test_a_daemon_that_closes_every_descriptor_keeps_its_files_and_its_faults(host, tmp_path):
    host.install("functions").start(f"{WORK}\nimport os\nos.closerange(3, 256)\nfile = open('mine', 'w')")
    host.board.order("fault", error_in("__main__:work"))
    wait_for(lambda: host("work()") == RAISED)
    assert host("file.write('only this'), file.close()") == [9, None]
    assert (tmp_path / "mine").read_text() == "only this"


def test_a_paused_process_is_late_and_a_dead_one_is_not(host):
    host.install("functions").start(WORK).order(error_in("__main__:work"))
    os.kill(host.process.pid, signal.SIGSTOP)
    wait_for(lambda: psutil.Process(host.process.pid).status() == psutil.STATUS_STOPPED)
    host.board.order("fault", None)
    assert [process.pid for process in host.late("fault", 1000)] == [host.process.pid]
    host.process.kill()
    assert host.late("fault", 20, even_paused=True) == []
