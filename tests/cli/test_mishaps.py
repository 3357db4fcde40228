"""A full disk, an unwritable path or a killed run damages nothing and leaves nothing behind."""

import os
import resource
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import COMMAND, DATA, SMALL, kerncheck, kernels, read_report

FAULTY = (*kernels("beta_dropped"), *SMALL, "--op", "conv_backward_data", "--cases", "20")
OUTPUTS = ("--json", "out/report.json", "--corpus", "out/corpus")


def files():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.fixture
def before(_in_own_folder):
    shutil.copytree(DATA / "released" / "corpus-1", "out/corpus")
    shutil.copy(DATA / "released" / "accuracy-report-1.json", "out/report.json")
    return files()


@pytest.fixture(scope="module")
def run_with(tmp_path_factory):
    """The bad disk is a library that is loaded into the command, since a test may not be allowed to mount one."""
    library = tmp_path_factory.mktemp("disk") / "bad_disk.so"
    source = Path(__file__).parent / "plugins" / "bad_disk.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)

    def run(mishap, *arguments):
        settings = {**os.environ, "LD_PRELOAD": str(library), "BAD_DISK": mishap}
        command = [COMMAND, "check", *FAULTY, *arguments]
        return subprocess.run(command, env=settings, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize("mishap", ["full", "full, no unnamed files"])
def test_a_disk_that_fills_up_loses_neither_the_old_files_nor_the_new_finding(before, run_with, mishap):
    assert (run_with(mishap, *OUTPUTS).returncode, files()) == (2, before)
    # Without an old report to mark, the first write comes after the run.
    Path("out/report.json").unlink()
    del before[Path("out/report.json")]
    done = run_with(mishap, *OUTPUTS)
    assert done.returncode == 2
    assert "kerncheck: cannot write out/report.json: No space left on device" in done.stderr
    assert "FAIL  conv_backward_data" in done.stdout
    assert files() == before


def test_a_kill_in_the_middle_of_a_write_leaves_no_trace(before, run_with):
    for outputs in (OUTPUTS, OUTPUTS[:2]):
        assert run_with("kill", *outputs).returncode == -signal.SIGKILL
        assert files() == before


def test_where_a_draft_must_have_a_name_a_later_run_removes_it(before, run_with):
    assert run_with("kill, no unnamed files", *OUTPUTS[:2]).returncode == -signal.SIGKILL
    (draft,) = files().keys() - before.keys()
    os.utime(draft, (0, 0))
    Path("out/report.json").chmod(0o640)
    assert run_with("no unnamed files", *OUTPUTS[:2]).returncode == 1
    assert [path.parent.name for path in files().keys() - before.keys()] == ["replays"]
    assert (len(read_report("out/report.json")["findings"]), Path("out/report.json").stat().st_mode & 0o777) == (
        1,
        0o640,
    )


def test_an_unwritable_corpus_is_refused_before_the_run(before):
    for folder in ("out/report.json", "out/report.json/corpus", "/proc/self"):
        done = kerncheck("check", *FAULTY, "--corpus", folder, status=2)
        assert (done.stderr.startswith(f"kerncheck: cannot write {folder}"), done.stdout) == (True, "")
    assert files() == before


def test_a_disk_that_is_full_already_is_refused_before_the_run(before):
    def allow_no_byte():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    done = kerncheck("check", *FAULTY, *OUTPUTS, status=2, preexec_fn=allow_no_byte)
    assert (done.stdout, files()) == ("", before)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_no_worker_and_no_shared_memory(before, stop):
    busy = Path("busy")
    busy.touch()
    Path("hang.py").write_text(
        "import os, subprocess, time\n"
        "def describe():\n"
        "    return {'domain': 'op=fft_c2c'}\n"
        "def run(case, tensors):\n"
        "    with open('busy', 'a') as busy:\n"
        "        print(os.getpid(), subprocess.Popen(['sleep', '90']).pid, file=busy, flush=True)\n"
        "        time.sleep(600)\n"
    )
    Path("tmp").mkdir()
    command = [COMMAND, "check", "--backend", "python:hang.py", "--jobs", "2", "--timeout", "10m", *OUTPUTS]
    settings = {**os.environ, "KERNCHECK_PYTHON": sys.executable, "TMPDIR": str(Path("tmp").resolve())}
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as process:
        while busy.read_text().count("\n") < 2:
            assert process.poll() is None
            time.sleep(0.02)
        pids = [int(line) for line in busy.read_text().split()]
        workers = [os.pidfd_open(pid) for pid in pids]
        # Shared memory that has no name ends with its last user.
        shared = [line for line in Path(f"/proc/{pids[0]}/maps").read_text().splitlines() if " rw-s " in line]
        process.send_signal(stop)
    assert shared
    assert all("/memfd:" in line for line in shared)
    assert all(select.select([worker], [], [], 60)[0] for worker in workers)
    assert not list(Path("tmp").iterdir())
    if stop == signal.SIGKILL:
        assert "has not finished" in read_report("out/report.json")["stopped_because"]
    else:
        assert (process.returncode, read_report("out/report.json")["complete"]) == (143, False)
    assert files() | {Path("out/report.json"): b""} == before | {Path("out/report.json"): b""}


@pytest.mark.parametrize("options", [("--junit", "junit.xml"), ("--known", "known.json", "--add-known", "later")])
def test_an_interrupted_run_still_finishes_the_files_that_it_has_to_read_first(options):
    kerncheck("convert", DATA / "released" / "accuracy-report-1.json", "--junit", "junit.xml")
    Path("stop.py").write_text(
        "import os, signal, time\n"
        "def run(case, tensors):\n"
        "    os.kill(os.getppid(), signal.SIGTERM)\n"
        "    time.sleep(600)\n"
    )
    backend = ("--backend", "python:stop.py", "--backend-env", f"KERNCHECK_PYTHON={sys.executable}", "--timeout", "10m")
    done = kerncheck("replay", '{"op": "fft_c2c", "shape": [2]}', *backend, "--json=report.json", *options, status=143)
    assert "NOTHING JUDGED  interrupted" in done.stdout
    assert not read_report("report.json")["complete"]
    assert ("interrupted" in Path("junit.xml").read_text()) == ("--junit" in options)
