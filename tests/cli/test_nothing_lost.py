"""No output takes the place of someone's file, of a finding, or of the news that a run has failed."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, COMMAND, DATA, SMALL, kerncheck, kernels, read_report, write_suite

CASE = '{"op": "fft_c2c", "shape": [2]}'
REPORT = str(DATA / "released" / "accuracy-report-1.json")
TIMES = str(DATA / "released" / "performance-report-1.json")
SHARDS = [str(DATA / "released" / f"accuracy-shard-1-{index}.json") for index in "01"]
CHECK = ("check", "--backend", "reference", "--suite", CASE)
BENCH = ("bench", "--backend", "reference", "--suite", CASE, "--time-limit", "1ms")
FORMATS = ("--junit", "--markdown", "--csv", "--action-json")
WRITERS = [
    *((*CHECK, option) for option in ("--json", *FORMATS)),
    (*BENCH, "--json"),
    (*BENCH, "--benchmark-json"),
    ("replay", CASE, "--backend", "reference", "--json"),
    ("compare", REPORT, REPORT, "--json"),
    ("convert", TIMES, "--csv"),
    ("dashboard", REPORT, "-o"),
    ("import", "source.jsonl", "-o"),
    *(("export", CASE, "--as", language, "-o") for language in ("numpy", "torch", "julia", "cpp")),
]


@pytest.mark.parametrize("writer", WRITERS, ids=lambda words: f"{words[0]} {words[-2][:9]} {words[-1]}")
def test_an_output_replaces_only_an_empty_file_or_one_of_its_kind(writer):
    write_suite([json.loads(CASE)], "source.jsonl")
    for text in ("def run(case, tensors): ...\n", '{"name": "mine"}\n'):
        Path("conv.py").write_text(text)
        done = kerncheck(*writer, "conv.py", status=2)
        assert ("would overwrite conv.py" in done.stderr, done.stdout) == (True, "")
        assert Path("conv.py").read_text() == text
    Path("conv.py").write_text("")
    for target in ("conv.py", "conv.py", "/dev/null"):
        kerncheck(*writer, target)
    assert Path("conv.py").read_text()


def test_merge_and_bisect_and_a_folder_of_tensors_keep_to_that_too():
    Path("x.npy").write_text("mine")
    for words in (
        ("merge", *SHARDS, "--json", "x.npy"),
        ("bisect", "--good", "a", "--bad", "b", "--backend", "reference", "--json", "x.npy"),
        ("export", CASE, "--as", "npy", "-o", "."),
    ):
        assert "would overwrite" in kerncheck(*words, status=2).stderr
    assert Path("x.npy").read_text() == "mine"
    for _ in range(2):
        kerncheck("export", CASE, "--as", "npy", "-o", "tensors")


def test_a_printed_line_keeps_its_meaning_after_the_next_run():
    both = kernels("beta_dropped", "mode_ignored")

    def first_finding(op):
        kerncheck("check", *both, *SMALL, "--op", op, "--cases", 30, "--fail-fast", status=1)
        return read_report("kerncheck-out/report.json")["findings"][0]

    first, second = first_finding("conv_backward_data"), first_finding("conv_transpose")
    for finding, words in [
        (first, shlex.split(first["replay"])[1:]),
        (second, ("replay", "kerncheck-out/report.json", "--finding", 0, *both)),
    ]:
        kerncheck(*words, "--json", "again.json", status=1)
        assert read_report("again.json")["findings"][0]["case"] == finding["case"]
    assert len(first["replay"].split()[2]) < 45
    done = kerncheck("dashboard", "kerncheck-out")
    assert ("dashboard of 1 report:" in done.stdout, done.stderr) == (True, "")


@pytest.mark.parametrize("run", [CHECK, BENCH], ids=["check", "bench"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(("--backend", "./broken.so"), "broken.so"), (("--backend", "reference", "--no-such"), "--no-such")],
)
def test_a_run_that_fails_leaves_its_error_in_every_output(run, spoil, cause):
    options = ("--json", *FORMATS, *(["--benchmark-json"] if run is BENCH else []))
    outputs = [word for option in options for word in (option, option[2:])]
    kerncheck(*run, *outputs)
    Path("broken.so").write_text("no library")
    kerncheck(run[0], *run[3:], *spoil, *outputs, status=2)
    assert [option for option in options if cause not in Path(option[2:]).read_text()] == []
    assert cause in read_report("json")["environment"]["error"]
    assert "<error" in Path("junit").read_text()
    assert "gave no result" in kerncheck("merge", "json", status=2).stderr
    kerncheck(*run, *outputs)


def test_nor_does_a_killed_run_leave_the_pass_of_the_one_before():
    kerncheck(*CHECK, "--junit", "junit.xml")
    Path("kill.py").write_text("import os, signal\nos.kill(os.getppid(), signal.SIGKILL)\n")
    killed = ("check", "--backend", "python:kill.py", "--junit", "junit.xml")
    kerncheck(*killed, status=-signal.SIGKILL, env=os.environ | {"KERNCHECK_PYTHON": sys.executable})
    assert "has not finished" in read_report("kerncheck-out/report.json")["stopped_because"]
    assert "<error" in Path("junit.xml").read_text()


@pytest.mark.parametrize("rebuilt", ["the backend", "kerncheck"])
def test_merge_refuses_the_shards_of_two_builds(rebuilt):
    Path("bin").mkdir()
    Path("lib").symlink_to(BUILD / "lib")
    shutil.copy(COMMAND, "bin")
    shutil.copy(BUILD / "lib/kerncheck/reference.so", "mine.so")
    for index in "01":
        options = ("--where", "elements<50", "--cases", "4", "--shard", f"{index}/2", "--json", f"{index}.json")
        subprocess.run(["bin/kerncheck", "check", "--backend", "./mine.so", *options], check=True)
        with Path("bin/kerncheck" if rebuilt == "kerncheck" else "mine.so").open("ab") as file:
            file.write(b"\0")
    assert f"build of {rebuilt}: " in kerncheck("merge", "0.json", "1.json", status=2).stderr
