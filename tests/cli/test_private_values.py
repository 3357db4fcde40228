"""The values of --backend-env and --against-env stay out of everything that is written."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest
from conftest import DATA, kerncheck, read_report, write_suite

SECRET = 'hunter2 it\'s "s3cr3t"'
PYTHON = ("--backend-env", f"KERNCHECK_PYTHON={sys.executable}")
FORMATS = ("--junit", "out/a.xml", "--markdown", "out/a.md", "--csv", "out/a.csv", "--action-json", "out/a.json")
# It says its token wherever it can, once so early that the end of its output starts in the middle of it.
TALKATIVE = """
import os
TOKEN = os.environ["TOKEN"]
def describe():
    return {"name": TOKEN, "device": TOKEN, "versions": {TOKEN: TOKEN}, "domain": "plain, op=fft_c2c"}
def run(case, tensors):
    print(TOKEN + "." * 1988)
    raise RuntimeError("no licence for " + TOKEN)
"""


def talkative():
    Path("talk.py").write_text(TALKATIVE)
    return ("--backend", "python:talk.py", *PYTHON, "--suite", write_suite([{"op": "fft_c2c", "shape": [2]}]))


def assert_nowhere(*printed):
    texts = {path: path.read_text(errors="replace") for path in Path("out").rglob("*") if path.is_file()}
    texts |= {done.args[1]: done.stdout + done.stderr for done in printed}
    assert [place for place, text in texts.items() if "hunter2" in text or "s3cr3t" in text] == []


def test_no_output_of_check_has_a_value_and_the_replay_line_takes_it_from_the_environment():
    keeping = (
        "--json",
        "out/report.json",
        "--corpus",
        "out/corpus",
        "--known",
        "out/known.json",
        "--add-known",
        "soon",
    )
    done = kerncheck("check", *talkative(), f"--backend-env=TOKEN={SECRET}", *keeping, *FORMATS, status=1)
    kerncheck("export", "out/report.json", "--as", "numpy", "-o", "out/bug.py")
    kerncheck("dashboard", "out/report.json", "-o", "out/index.html")
    assert_nowhere(done)
    report = read_report("out/report.json")
    assert report["environment"]["backend_env"] == [PYTHON[1], "TOKEN"]
    assert "no licence for $TOKEN" in report["findings"][0]["message"]

    replay = shlex.split(report["findings"][0]["replay"])[1:]
    assert "TOKEN is to be taken from the environment" in kerncheck(*replay, status=2).stderr
    for name in ("TOKEN", "KERNCHECK_ENV_TOKEN"):
        assert_nowhere(kerncheck(*replay, status=1, env=os.environ | {name: SECRET}))


def test_no_output_of_bench_has_a_value_of_either_side():
    against = ("--against", "python:talk.py", "--against-env", PYTHON[1], "--against-env", "TOKEN=old s3cr3t")
    outputs = ("--json", "out/bench.json", "--benchmark-json", "out/google.json", *FORMATS)
    assert_nowhere(kerncheck("bench", *talkative(), "--backend-env", f"TOKEN={SECRET}", *against, *outputs, status=1))


@pytest.mark.parametrize(
    "words",
    [
        ("--backend", "./none.so", "--backend-env", f"TOKEN={SECRET}"),
        ("--backend_env", f"TOKEN={SECRET}"),
        ("--backend-env", "A=1", f"TOKEN={SECRET}"),
    ],
)
def test_nor_has_the_report_of_an_error(words):
    assert_nowhere(kerncheck("check", *words, "--json", "out/report.json", *FORMATS, status=2))
    assert "TOKEN" in read_report("out/report.json")["environment"]["command"]


@pytest.mark.parametrize("name", ["accuracy-report-1.json", "performance-gate-1.json", "comparison-1.json"])
def test_a_released_report_loses_its_values_on_the_way_to_any_output(name):
    text = (DATA / "released" / name).read_text().replace("KERNCHECK_SELFTEST_KERNEL=", "TOKEN=hunter2")
    Path(name).write_text(text)
    kerncheck("convert", name, *FORMATS)
    kerncheck("dashboard", name, "-o", "out/index.html")
    assert_nowhere()
    assert "TOKEN" in Path("out/a.md").read_text()


def test_runs_with_other_values_are_still_told_apart():
    def shard(index, threads):
        options = ("--backend", "reference", "--where", "elements<50", "--cases", 4, "--shard", f"{index}/2")
        kerncheck("check", *options, "--backend-env", f"OMP_NUM_THREADS={threads}", "--json", f"{index}.json")
        assert "OMP_NUM_THREADS=" not in Path(f"{index}.json").read_text()

    shard(0, 1)
    shard(1, 1)
    kerncheck("merge", "0.json", "1.json")
    shard(1, 2)
    assert "values of --backend-env" in kerncheck("merge", "0.json", "1.json", status=2).stderr
    for index in "01":
        kerncheck("convert", f"{index}.json", "--csv", f"{index}.csv")
    assert len({Path(f"{index}.csv").read_text().splitlines()[1].split(",")[-4] for index in "01"}) == 2
    assert len(json.loads(Path("0.json").read_text())["environment"]["backend_env_digest"]) == 3
