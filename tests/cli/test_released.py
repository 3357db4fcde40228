"""The files that the first release stored open whole."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from conftest import DATA, check, kerncheck, kernels, read_report

RELEASED = DATA / "released"
FAULTS = {
    "accuracy-known-1.json": ("beta_dropped", "mode_ignored"),
    "accuracy-large-1.json": ("long_inverse_unscaled",),
    "accuracy-state-1.json": ("stale_weights",),
    "accuracy-suite-1.json": ("beta_dropped",),
}


def findings_of(report):
    return report["findings"] + report["known_findings"]


def without_run(report):
    """Less what `merge` words anew, or works out from the rest."""
    for key in ("verdict", "shortfalls"):
        report.pop(key, None)
    del report["environment"]["command"]
    for finding in report.get("findings", []) + report.get("known_findings", []):
        del finding["replay"]
    return report


def csv_rows(name):
    return list(csv.DictReader(kerncheck("convert", RELEASED / name, "--csv=-").stdout.splitlines()))


@pytest.mark.parametrize("name", [*FAULTS, "performance-gate-1.json"])
def test_a_report_is_written_again_with_nothing_lost(name):
    kerncheck("merge", RELEASED / name, "--json", "again.json", status=1)
    assert without_run(read_report("again.json")) == without_run(read_report(RELEASED / name))


@pytest.mark.parametrize("name", [name for name in FAULTS if "large" not in name])
def test_its_findings_replay(name):
    kerncheck("replay", RELEASED / name, *kernels(*FAULTS[name]), "--json", "again.json", status=1)
    before, after = (
        [[finding.get(key) for key in ("kind", "case", "message", "got")] for finding in findings_of(read_report(path))]
        for path in (RELEASED / name, "again.json")
    )
    assert after == before != []


@pytest.mark.parametrize("name", FAULTS)
def test_its_findings_convert_and_compare(name):
    report = read_report(RELEASED / name)
    markdown = kerncheck("convert", RELEASED / name, "--markdown=-").stdout
    for finding in findings_of(report):
        assert finding["message"] in markdown
        assert finding["replay"] in markdown
    kerncheck("compare", RELEASED / name, RELEASED / name, "--json", "same.json")
    assert [change["change"] for change in read_report("same.json")["changes"]] == ["same_finding"]


def test_a_large_finding_gives_the_data_that_it_failed_on():
    (finding,) = read_report(RELEASED / "accuracy-large-1.json")["findings"]
    assert "inputs" not in finding
    assert finding["message"] == "y[29294] is 2283.747-3432.2944i, not 1141.8737-1716.1472i"
    kerncheck("export", RELEASED / "accuracy-large-1.json", "--as", "npy", "-o", "tensors")
    assert np.fft.fft(np.load("tensors/x.npy"))[29294] == pytest.approx(1141.8737 - 1716.1472j, rel=1e-6)


def test_a_comparison_converts():
    (change,) = read_report(RELEASED / "comparison-1.json")["changes"]
    (row,) = csv_rows("comparison-1.json")
    assert {key: row[key] for key in change} == change | {"regression": "true"}


def test_a_gate_converts_and_compares():
    gate = RELEASED / "performance-gate-1.json"
    report = read_report(gate)
    rows = csv_rows(gate.name)
    assert [row["status"] for row in rows] == [result["status"] for result in report["results"]]
    assert [float(row["ratio"]) for row in rows if row["ratio"]] == [
        c["ratio"]["estimate"] for c in report["comparisons"]
    ]
    # Its times are too noisy to rule out a regression.
    kerncheck("compare", gate, gate, "--json", "same.json", status=3)
    assert read_report("same.json")["summary"]["compared"] == len(report["comparisons"]) == 2


def test_a_csv_suite_gives_the_cases_that_it_gave():
    cases = check("--backend", "reference", "--suite", RELEASED / "suite-1.csv")["cases"]
    assert [row["case"] for row in cases] == [
        row["case"] for row in read_report(RELEASED / "accuracy-suite-1.json")["cases"]
    ]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda report: report.update(schema=2), "its schema is 2, which needs a later kerncheck"),
        (lambda report: report["findings"][0]["case"].update(op="no_such_op"), 'findings[0]: unknown op "no_such_op"'),
        (lambda report: report["findings"][0].update(kind="no_such_kind"), 'unknown findings[0].kind "no_such_kind"'),
    ],
)
def test_what_only_a_later_release_could_write_is_refused(damage, message):
    report = read_report(RELEASED / "accuracy-state-1.json")
    damage(report)
    Path("later.json").write_text(json.dumps(report))
    for command in (("convert", "--markdown=-"), ("dashboard",), ("replay",), ("merge",)):
        assert f"later.json: {message}" in kerncheck(*command, "later.json", status=2).stderr
