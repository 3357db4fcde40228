"""Where the formats for CI are written, and what is refused."""

import os
import resource
import subprocess
from pathlib import Path

import pytest
import sample_reports as samples
from conftest import COMMAND, kerncheck, write_suite
from sample_reports import save

QUICK = ("--backend", "reference", "--cases", 3)
HEADING = "## ❌ kerncheck accuracy: failed\n"


def summarise(**options):
    environment = os.environ | {"GITHUB_STEP_SUMMARY": str(Path("summary").absolute())}
    return kerncheck("convert", save(samples.accuracy()), "--markdown", "summary", env=environment, **options)


def test_the_step_summary_is_added_to_and_any_other_summary_replaced():
    Path("summary").write_text("earlier")
    summarise()
    assert Path("summary").read_text().startswith("earlier\n\n" + HEADING)
    Path("summary").write_text(HEADING + "yesterday")
    kerncheck("convert", "report.json", "--markdown", "summary")
    assert "yesterday" not in Path("summary").read_text()
    assert Path("summary").read_text().startswith(HEADING)


def test_the_step_summary_stays_within_its_limit():
    earlier = "x" * (2**20 - 50)
    Path("summary").write_text(earlier)
    for _ in range(2):
        assert "1 MiB" in summarise().stderr
        assert Path("summary").read_text() == earlier + "\n\n" + HEADING


def test_a_failed_write_leaves_the_step_summary_as_it_was():
    Path("summary").write_text("x" * 39_900)
    done = summarise(status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)))
    assert "cannot write summary" in done.stderr
    assert Path("summary").read_text() == "x" * 39_900


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_may_be_a_pipe_or_a_file_that_is_added_to(name):
    piped = kerncheck("convert", save(samples.accuracy()), "--markdown", name).stdout
    assert piped.startswith(HEADING)
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run([COMMAND, "convert", "report.json", "--markdown", name], stdout=log, check=True)
    assert Path("log").read_text() == "earlier\n" + piped


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("convert", "report.json", "--csv", "./report.json"), "also given as REPORT"),
        (("convert", "report.json", "--csv", "link"), "also given as REPORT"),
        (("convert", "report.json", "--csv", "a", "--junit", "./a"), "also given as --csv"),
        (("convert", "report.json", "--csv", "a", "--benchmark-json", "b"), "is for performance reports, not accuracy"),
        (("convert", "report.json", "--csv", "a", "--action-json", "report.json/b"), "cannot write report.json/b"),
        (("convert", "report.json", "--markdown", ""), "--markdown needs a file's name"),
        (("convert", "report.json"), "needs one or more of --junit"),
        (("check", *QUICK, "--json", "a", "--csv", "a"), "also given as --json"),
        (("check", *QUICK, "--json", "a", "--suite", "suite.jsonl", "--csv", "suite.jsonl"), "also given as --suite"),
        (("check", *QUICK, "--json", "a", "--junit", "report.json"), "would overwrite the report report.json"),
        (("check", *QUICK, "--json", "a", "--benchmark-json", "b"), "is for performance reports"),
        (("check", *QUICK, "--json", "a", "--junit", "."), "it is a folder"),
    ],
)
def test_refusals_come_before_anything_is_run_or_written(arguments, message):
    Path("link").symlink_to(save(samples.accuracy()))
    write_suite([{"op": "fft_c2c", "shape": [2]}])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = kerncheck(*arguments, status=2)
    assert message in done.stderr
    assert done.stdout == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_default_report_is_not_overwritten_either():
    assert "would overwrite" in kerncheck("check", *QUICK, "--csv", "kerncheck-out/report.json", status=2).stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda report: report["results"][1]["seconds"].update(median="1"),
            "results[1].seconds.median must be a number",
        ),
        (lambda report: report["results"][1]["seconds"].update(low=-1), "results[1].seconds.low must be a finite"),
        (lambda report: report["results"][2].pop("status"), "the key results[2].status is missing"),
        (lambda report: report["results"][6].update(status="Failed"), "unknown results[6].status"),
        (lambda report: report["results"][0].update(case=[]), "results[0].case: a case must be a JSON object"),
        (lambda report: report.update(comparisons={}), "comparisons must be a list"),
        (lambda report: report["environment"].update(label=1), "environment.label must be a string"),
        (lambda report: report.pop("results"), "the key results is missing"),
    ],
)
def test_a_malformed_report_is_named_with_its_key(damage, message):
    report = samples.gate()
    damage(report)
    assert f"report.json: {message}" in kerncheck("convert", save(report), "--csv", "-", status=2).stderr


def test_a_bare_report_is_read_and_unknown_keys_are_ignored():
    finding = {"kind": "crash", "case": {"op": "fft_c2c", "shape": [2]}, "needs": [], "later": []}
    report = {"schema": 1, "environment": {}, "summary": {"passed": 1, "failed": 1}, "findings": [finding], "later": 1}
    assert "`crash` in `fft_c2c`" in kerncheck("convert", save(report), "--markdown", "-").stdout
