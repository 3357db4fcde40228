"""kerncheck bisect, on generated repositories."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import COMMAND, ROOT, kerncheck, write_suite

EXAMPLE = ROOT / "examples" / "bisect"
RIGHT = (EXAMPLE / "filter_gradient.c").read_text()
BUILD_IT = ("--build", "cc -shared -fPIC kernel.c -o libmine.so", "--backend", "./libmine.so")
CASE = {"op": "conv_backward_filter", "x_shape": [1, 1, 2], "w_shape": [1, 1, 2], "dtype": "c128", "beta": 1}
# On these numbers, negating the old output gives the same as reversing it.
RECORD = json.dumps({"case": CASE, "inputs": {"x": [1, 1], "y": [1], "w": [1, -1]}})


def changed(old, new, source=RIGHT):
    assert source.count(old) == 1
    return source.replace(old, new)


def on_entry(statement, source=RIGHT):
    return changed("  double complex* row =", f"  {statement};\n  double complex* row =", source)


FLIPPED = changed("old = t;", "old = is_complex(w) && correlates ? taps - 1 - t : t;")
NEGATED = changed("row[t] += beta", "row[t] -= beta")
BROKEN = RIGHT + "no C"


@pytest.fixture(autouse=True)
def _own_environment(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("CPATH", str(ROOT / "include"))
    monkeypatch.setenv("KERNCHECK_PYTHON", sys.executable)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    for who in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{who}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{who}_EMAIL", "test@example.invalid")


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout.strip()


def history(*sources, name="kernel.c", folder="repo"):
    """Enters a repository with a commit for each source, and gives their ids."""
    git("init", "--quiet", folder)
    os.chdir(folder)
    Path(name).parent.mkdir(exist_ok=True)
    commits = []
    for number, source in enumerate(sources):
        Path(name).write_text(source)
        git("add", ".")
        git("commit", "--allow-empty", "--message", f"step {number}")
        commits.append(git("rev-parse", "HEAD"))
    return commits


def bisect(good, bad, *arguments, status=0):
    result = Path(os.environ["TMPDIR"], "result.json")
    done = kerncheck("bisect", "--good", good, "--bad", bad, "--json", result, *arguments, status=status)
    assert not list(result.parent.glob("kerncheck-tree-*"))
    assert len(git("worktree", "list").splitlines()) == 1
    return done.stderr if status == 2 else {**json.loads(result.read_text()), "printed": done.stdout}


def files_under(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_walk_through_finds_explains_and_names_the_flipkernel_beta_bug(monkeypatch):
    monkeypatch.setenv("PATH", f"{COMMAND.parent}:{os.environ['PATH']}")
    monkeypatch.delenv("CPATH")
    done = subprocess.run([EXAMPLE / "walk-through", "demo"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    search = done.stdout[done.stdout.index("looking for") :]
    assert f"the first bad commit is {git('-C', 'demo', 'rev-parse', ':/Flip the whole')}" in search
    assert "looks like: the old output was reversed" in search
    assert "beta != 0, flipkernel=true, complex dtype" in search


def test_commits_that_cannot_tell_are_skipped_and_name_a_range():
    crashes = on_entry("abort()")
    does_not_load = RIGHT.replace("kerncheck_plugin(", "renamed(")
    commits = history(RIGHT, RIGHT, BROKEN, NEGATED, crashes, does_not_load, FLIPPED, FLIPPED)
    result = bisect(commits[0], "HEAD", *BUILD_IT, RECORD, status=3)
    assert result["commit"] is None
    assert result["suspects"] == commits[6:1:-1]
    remarks = {step["commit"]: step["remark"] for step in result["steps"] if step["verdict"] == "skip"}
    assert "error" in Path(remarks[commits[2]].split("; see ")[1]).read_text()
    assert "fails in another way: wrong_result" in remarks[commits[3]]
    assert "fails in another way: crash" in remarks[commits[4]]
    assert "does not load" in remarks[commits[5]]
    assert all(commit in result["printed"] for commit in result["suspects"])


def test_any_failure_counts_when_asked():
    commits = history(RIGHT, NEGATED, FLIPPED)
    assert bisect(commits[0], "HEAD", *BUILD_IT, RECORD, "--any-failure")["commit"] == commits[1]


def test_a_crash_on_everything_is_not_the_crash_that_is_looked_for():
    narrow = on_entry("if (beta != 0) abort()")
    commits = history(RIGHT, RIGHT, on_entry("abort()"), RIGHT, narrow)
    result = bisect(commits[0], "HEAD", *BUILD_IT, RECORD)
    assert result["commit"] == commits[4]
    assert {step["commit"]: step["verdict"] for step in result["steps"]}[commits[2]] == "skip"


@pytest.mark.parametrize("before", [NEGATED, changed("f64|c128", "f64")], ids=["wrong", "unsupported"])
def test_a_commit_that_fares_as_the_good_end_does_is_good(before):
    commits = history(before, before, FLIPPED)
    assert bisect(commits[0], "HEAD", *BUILD_IT, RECORD)["commit"] == commits[2]


def test_without_a_finding_check_supplies_one_that_the_good_end_lacks():
    old_bug = ("row[t] = tap_gradient", "row[t] = (correlates ? 1 : 2) * tap_gradient")
    commits = history(*(changed(*old_bug, source) for source in (RIGHT, RIGHT, FLIPPED, FLIPPED)))
    result = bisect(commits[0], "HEAD", *BUILD_IT, "--cases", 100, "--where", "elements<500")
    assert result["commit"] == commits[2]
    assert "the old output was reversed" in result["printed"]


def test_it_finds_a_fix_of_a_python_backend_without_a_build():
    copy = "def run(case, tensors):\n    tensors['y'][...] = tensors['x'] * {}\n"
    commits = history(*map(copy.format, (2, 2, 1, 1)), name="copy_it.py")
    case = json.dumps({"case": {"op": "fft_c2c", "shape": [1]}, "inputs": {"x": [3]}})
    result = bisect("HEAD", commits[0], "--backend", "python:copy_it.py", case)
    assert (result["fix"], result["commit"]) == (True, commits[2])
    assert "the first fixed commit" in result["printed"]


def test_the_checkout_is_left_alone_with_its_submodule_and_its_own_bisection(tmp_path):
    versions = history(RIGHT, RIGHT + "\n", FLIPPED, FLIPPED + "\n", folder="library")
    os.chdir(tmp_path)
    history('#include "../vendor/kernel.c"\n', name="src/kernel.c")
    git("-c", "protocol.file.allow=always", "submodule", "add", "../library", "vendor")
    commits = []
    for version in versions:
        git("-C", "vendor", "checkout", version)
        git("commit", "--all", "--message", "Move the library")
        commits.append(git("rev-parse", "HEAD"))
    git("bisect", "start", "--no-checkout", commits[3], commits[0])
    Path("src/kernel.c").write_text("an edit that is not committed")
    hook = Path(".git/hooks/post-checkout")
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/repo/hook-ran\n")
    hook.chmod(0o755)
    os.chdir("src")
    before = files_under("..")
    # This build changes a tracked file, and the backend is named by its path in the checkout.
    build = ("--build", f"{BUILD_IT[1]} && echo >>kernel.c", "--backend", Path("libmine.so").absolute())
    assert bisect(commits[0], "HEAD", *build, RECORD)["commit"] == commits[2]
    assert files_under("..") == before


def test_an_interrupt_ends_the_build_and_leaves_nothing(tmp_path):
    commits = history(RIGHT, FLIPPED)
    before = files_under(".")
    started = tmp_path / "started"
    build = f"sleep 600 & echo $! >{started}.new && mv {started}.new {started}; wait"
    arguments = ["bisect", "--good", commits[0], "--bad", "HEAD", "--backend", "./libmine.so", "--build", build]
    with subprocess.Popen([COMMAND, *arguments], stdout=subprocess.DEVNULL) as search:
        while not started.exists():
            assert search.poll() is None
            time.sleep(0.01)
        search.send_signal(signal.SIGINT)
    assert search.returncode == 130
    assert files_under(".") == before
    assert not list((tmp_path / "tmp").glob("kerncheck-tree-*"))
    # A process that has ended has no command line, whether or not it has been reaped yet.
    command_line = f"/proc/{started.read_text().strip()}/cmdline"
    deadline = time.monotonic() + 60
    while subprocess.run(["cat", command_line], capture_output=True, check=False).stdout:
        assert time.monotonic() < deadline


def test_both_ends_are_verified():
    right, broken, flipped, later, negated, mended = history(RIGHT, BROKEN, FLIPPED, FLIPPED, NEGATED, RIGHT)
    assert "has the finding too" in bisect(flipped, later, *BUILD_IT, RECORD, status=2)
    assert "the case passes there" in bisect(right, mended, *BUILD_IT, RECORD, status=2)
    assert "does not build" in bisect(broken, flipped, *BUILD_IT, RECORD, status=2)
    assert "no such file" in bisect(right, flipped, "--backend", "./libmine.so", RECORD, status=2)
    hangs = ("--build", "sleep 600", "--build-timeout", "50ms", "--backend", "./libmine.so")
    assert "ran past --build-timeout" in bisect(right, flipped, *hangs, RECORD, status=2)
    inputs = {"x": [1, 1], "y": [1], "w": [1, 5]}
    finding = json.dumps({"kind": "wrong_result", "case": CASE, "inputs": inputs, "got": [6, 2]})
    assert "in another way" in bisect(right, negated, *BUILD_IT, finding, status=2)


def test_ends_on_two_branches():
    base, fixed = history(FLIPPED, RIGHT)
    git("checkout", "--detach", base)
    git("commit", "--allow-empty", "--message", "aside")
    assert "on different branches" in bisect(fixed, "HEAD", *BUILD_IT, RECORD, status=2)
    assert bisect(fixed, "HEAD", *BUILD_IT, RECORD, "--fix")["commit"] == fixed


def test_bad_usage_is_named():
    def error(*arguments):
        return kerncheck("bisect", "--backend", "./libmine.so", *arguments, status=2).stderr

    assert "inside a checkout" in error("--good", "a", "--bad", "b")
    history(RIGHT, RIGHT)
    ends = ("--good", "HEAD~", "--bad", "HEAD")
    assert 'has no commit "v9"' in error("--good", "v9", "--bad", "HEAD")
    assert "the same commit" in error("--good", "HEAD", "--bad", "HEAD")
    assert "swap them" in error(*ends, "--fix")
    assert "give --suite" in error(*ends, "--slowdown")
    assert "--finding" in error(*ends, RECORD, "--finding", 1)
    assert "--cases chooses cases" in error(*ends, RECORD, "--cases", 5)


def timed_history(*settings):
    """Each commit's worker reports the time that it is told to, so that no clock is read."""
    worker = ROOT / "tests" / "cli" / "plugins" / "scripted_clock.py"
    # By a relative path, which each of the two builds must take to be its own.
    history(f'#!/bin/sh\nexec env $(cat "$SETTINGS") {worker}\n', name="worker")
    Path("worker").chmod(0o755)
    return history(*(f"SECONDS_EACH=default={one}" for one in settings), name="settings", folder=".")


TIMED = ("--backend", "worker:worker", "--backend-env", "SETTINGS=settings", "--slowdown", "--time-limit", "1ms")
COPY = {"op": "fft_c2c", "shape": [100], "axes": []}


def test_a_slowdown_is_told_from_a_lesser_one_and_from_a_wrong_kernel():
    commits = timed_history(0.001, 0.0012, "1 WRONG=1", 0.0012, 0.1)
    suite = write_suite([COPY], "../suite.jsonl")
    result = bisect(commits[0], "HEAD", *TIMED, "--suite", suite)
    assert result["commit"] == commits[4]
    assert {step["commit"]: step["verdict"] for step in result["steps"]}[commits[2]] == "skip"
    assert "100 times the good end's time" in result["printed"]


def test_a_commit_that_refuses_the_timed_case_is_bad():
    refusing = "0.001 NARROWER=,rank=2"
    commits = timed_history(0.001, 0.002, refusing, refusing)
    result = bisect(commits[0], "HEAD", *TIMED, json.dumps(COPY))
    assert result["commit"] == commits[2]
    assert "NOW UNSUPPORTED" in result["printed"]


def test_the_end_of_a_slowdown_is_found_and_no_slowdown_is_refused():
    commits = timed_history(0.1, 0.001, 0.001)
    assert bisect("HEAD", commits[0], *TIMED, json.dumps(COPY))["commit"] == commits[1]
    assert "not shown to be slower" in bisect(commits[1], "HEAD", *TIMED, json.dumps(COPY), status=2)


def test_every_build_runs_on_the_chosen_device(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    on_device = '#!/bin/sh\n[ "$CUDA_VISIBLE_DEVICES" = 7 ] && exec env $(cat settings) "$WORKER"\n'
    monkeypatch.setenv("WORKER", str(ROOT / "tests" / "cli" / "plugins" / "scripted_clock.py"))
    history(on_device, name="worker")
    Path("worker").chmod(0o755)
    settings = (f"SECONDS_EACH=default={one}" for one in (0.001, 0.1, 0.1, "0.1 WRONG=1", "0.1 WRONG=1"))
    commits = history(*settings, name="settings", folder=".")
    search = ("--backend", "worker:worker", json.dumps(COPY), "--device")
    assert bisect(commits[0], "HEAD", *search, 1)["commit"] == commits[3]
    assert bisect(commits[0], commits[2], *search, 1, "--slowdown", "--time-limit", "1ms")["commit"] == commits[1]
    assert "runs on one device" in bisect(commits[0], "HEAD", *search, "all", status=2)
    assert "device 2 does not exist" in kerncheck("bisect", "--good=HEAD~", "--bad=HEAD", *search, 2, status=3).stderr


def test_an_end_that_does_not_build_shows_the_end_of_its_log():
    right, flipped = history(RIGHT, FLIPPED)
    message = bisect(right, flipped, "--build", "seq 1000; exit 1", "--backend", "./libmine.so", RECORD, status=2)
    assert message.endswith("-build.log\n" + "".join(f"  {line}\n" for line in range(991, 1001)))
