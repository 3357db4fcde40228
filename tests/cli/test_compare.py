"""kerncheck compare."""

import json
from pathlib import Path

import pytest
from conftest import DATA, kerncheck, kernels, plugin, read_report, write_suite
from sample_reports import accuracy
from timing import COPY, SHORTEST, bench, scripted


def compare(*arguments, status=0, old="old.json", new="new.json"):
    done = kerncheck("compare", old, new, "--json", "comparison.json", *arguments, status=status)
    return done.stdout, read_report("comparison.json")


def changes(report):
    return [(change["change"], change["regression"]) for change in report["changes"]]


def store_check(path, *arguments, status=0):
    kerncheck("check", *arguments, "--json", path, status=status)


def test_times_are_gated_and_another_device_is_warned_of():
    bench(*scripted("backend", "first=1"), *SHORTEST, path="old.json")
    bench(*scripted("backend", "second=1.2", DEVICE="other"), *SHORTEST, path="new.json")
    text, report = compare(status=1)
    assert report["comparisons"][0]["ratio"]["estimate"] == pytest.approx(1.2)
    assert 'warning: device was "scripted", and is "$DEVICE"' in text
    compare("--threshold", "25")
    assert compare(old="new.json", new="old.json")[1]["summary"]["faster"] == 1
    assert compare(old="new.json")[1]["summary"]["same"] == 1


@pytest.mark.parametrize(("seconds", "status"), [(3, 0), (3.6, 1)])
def test_a_ratio_to_a_baseline_holds_on_a_slower_machine(seconds, status):
    names = ("--name", "mine", "--against-name", "library", *SHORTEST)
    bench(*scripted("backend", 1), *scripted("against", 2), *names, path="old.json")
    bench(*scripted("backend", seconds), *scripted("against", 6), *names, path="new.json")
    compare(status=1)
    _, report = compare("--baseline", "library", status=status)
    assert report["comparisons"][0]["ratio"]["estimate"] == pytest.approx(seconds / 3)
    assert "it has mine, library" in kerncheck("compare", "old.json", "new.json", "--baseline", "x", status=2).stderr


def test_a_case_that_lost_its_time_is_a_regression():
    suite = write_suite([COPY, COPY | {"shape": [2, 3]}])
    bench(*scripted("backend", 1), *SHORTEST, suite=suite, path="old.json")
    bench(*scripted("backend", 1, NARROWER=", rank=1"), *SHORTEST, suite=suite, path="new.json")
    assert changes(compare(status=1)[1]) == [("became_unsupported", True)]
    bench(*scripted("backend", 1, WRONG=1), path="new.json", status=1)
    assert changes(compare(status=1)[1]) == [("new_finding", True), ("missing", False)]
    bench(*scripted("backend", 1), *SHORTEST, suite=COPY | {"shape": [7]}, path="new.json")
    compare(status=3)


def test_only_a_new_finding_fails():
    run = ("--cases", 300, "--where", "elements<500, op=conv_backward_filter")
    store_check("good.json", "--backend", "reference", *run)
    store_check("old.json", *kernels("flipkernel_beta"), *run, status=1)
    store_check("again.json", *kernels("flipkernel_beta"), *run, "--seed", 1, status=1)
    store_check("new.json", *kernels("flipkernel_beta", "conjugate_missing"), *run, status=1)
    assert ("new_finding", True) in changes(compare(old="good.json", new="old.json", status=1)[1])
    assert changes(compare(new="again.json")[1]) == [("same_finding", False)]
    assert sorted(changes(compare(status=1)[1])) == [("new_finding", True), ("same_finding", False)]
    assert ("fixed_finding", False) in changes(compare(new="good.json")[1])


@pytest.mark.parametrize("is_suite", [False, True])
def test_grown_error_fails_and_another_seed_does_not(is_suite):
    case = {"op": "conv_forward", "x_shape": [2, 64, 30], "w_shape": [4, 64, 3]}
    drawn = ("--cases", 100, "--where", "plain, op=conv_forward, channels>=32, elements<3000")
    run = ("--suite", write_suite([case])) if is_suite else drawn
    store_check("old.json", "--backend", "reference", *run)
    store_check("new.json", *kernels("sequential"), *run)
    store_check("reseeded.json", *kernels("sequential"), *run, "--seed", 5)
    assert changes(compare(status=1)[1]) == [("error_grew", True)]
    assert changes(compare(old="new.json", new="old.json")[1]) == [("error_fell", False)]
    assert changes(compare(old="new.json", new="reseeded.json")[1]) == []
    compare("--error-growth", 1000)


@pytest.mark.parametrize("is_suite", [False, True])
def test_cases_that_became_unsupported_fail(is_suite):
    cases = [
        {"op": "conv_forward", "x_shape": [n, 8, 2, 2], "w_shape": [2, 8, 1, 1], "layout": "channels_last"}
        for n in (1, 2)
    ]
    run = ("--suite", write_suite(cases)) if is_suite else ("--cases", 100)
    domain = "plain, op=conv_forward, rank=2, taps=1, layout=channels_last, channels%8=0, elements<999"
    for path, narrower in (("old.json", ""), ("new.json", ", batch=1")):
        store_check(path, *plugin("narrow_forward", DESCRIPTION=json.dumps({"domain": domain + narrower})), *run)
    assert changes(compare(status=1)[1]) == [("became_unsupported", True)]
    compare(old="new.json", new="old.json")


def test_released_reports_still_open():
    # The times in this one are too noisy to rule out a regression.
    for name, status in (("accuracy-report-1.json", 0), ("performance-report-1.json", 3)):
        path = DATA / "released" / name
        assert compare(old=path, new=path, status=status)[1]["summary"]["compared"] > 0


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda report: report["results"][0].update(samples=[[0]]), "new.json: results[0].samples: it must be"),
        (lambda report: report["results"][0].pop("case"), "the key results[0].case is missing"),
        (lambda report: report.update(backends=3), "backends must be a list"),
        (lambda report: report.update(schema=99), "later kerncheck"),
        (lambda report: report.update(accuracy()), "cannot be compared"),
    ],
)
def test_a_damaged_report_is_named(damage, message):
    old = DATA / "released" / "performance-report-1.json"
    report = json.loads(old.read_text())
    damage(report)
    Path("new.json").write_text(json.dumps(report))
    assert message in kerncheck("compare", old, "new.json", status=2).stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda report: report["findings"][1].update(needs=[3]), "findings[1].needs[0] must be a string"),
        (lambda report: report["findings"][2].update(got="all"), "findings[2].got must be a list"),
        (lambda report: report["accuracy"][0].update(failed=-1), "accuracy[0].failed must be"),
        (lambda report: report["environment"].update(backend_env="A=1"), "environment.backend_env must be a list"),
    ],
)
def test_every_command_refuses_a_damaged_accuracy_report_in_the_same_words(damage, message):
    old = DATA / "released" / "accuracy-report-1.json"
    report = json.loads(old.read_text())
    damage(report)
    Path("new.json").write_text(json.dumps(report))
    for command in (("compare", old), ("merge",), ("convert", "--csv=-"), ("export", "--as=npy", "-o", "tensors")):
        assert f"new.json: {message}" in kerncheck(*command, "new.json", status=2).stderr
