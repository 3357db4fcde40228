"""What an algorithm declares about its arithmetic, from a user's backend to the report."""

import sys
from pathlib import Path

import pytest
from conftest import check, kerncheck, kernels, read_report

BACKEND = """
import numpy as np

def describe():
    domain = "plain, op=conv_forward, rank=1, dtype=f16, bias=true, elements<300"
    return {{"domain": domain, "algorithms": [{declared}]}}

def run(case, tensors):
    x, w, y = (tensors[name] for name in "xwy")
    total = np.zeros(y.shape, np.{sums_in})
    for c in range(w.shape[1]):
        for t in range(w.shape[2]):
            products = x[:, None, c, t : t + y.shape[2]].astype(np.float32) * w[None, :, c, t, None]
            total = (total + products).astype(total.dtype)
    y[...] = total.astype(np.float16) + tensors["bias"][:, None]
"""


@pytest.fixture(autouse=True)
def _python_with_numpy(monkeypatch):
    monkeypatch.setenv("KERNCHECK_PYTHON", sys.executable)


def check_f16(declared, sums_in, status):
    Path("eager.py").write_text(BACKEND.format(declared=declared, sums_in=sums_in))
    return check("--backend", "python:eager.py", "--cases", 60, "--fail-fast", status=status)


def test_a_separate_bias_add_passes_and_the_report_says_that_it_was_seen():
    [row] = check_f16({}, "float32", 0)["accuracy"]
    assert row["output_rounding"] == "each_step"


def test_it_fails_if_it_declares_one_rounding():
    [finding] = check_f16({"output_rounding": "once"}, "float32", 1)["findings"]
    assert (finding["kind"], finding["explained_by"]) == ("precision", {"output_rounding": "each_step"})


@pytest.mark.parametrize("rounding", ["once", "each_step"])
def test_a_sum_in_f16_fails_either_way(rounding):
    assert check_f16({"output_rounding": rounding}, "float16", 1)["findings"][0]["kind"] == "precision"


def test_one_rounding_is_seen_where_it_could_have_been_two():
    printed = kerncheck(
        "check", *kernels("f16_storage"), "--where", "bias=true, elements<300", "--op", "conv_forward", "--cases", 20
    )
    assert "output rounding seen: once" in printed.stdout
    assert {row["output_rounding"] for row in read_report("kerncheck-out/report.json")["accuracy"]} == {"once"}


def test_a_broken_promise_is_one_known_finding_that_replays():
    report = check(*kernels("known_split_k"), "--cases", 30)
    [known] = report["known_findings"]
    assert (known["kind"], known["reason"]) == ("precision", "split-K through the output")
    assert known["occurrences"] >= report["summary"]["known"] > 1
    assert "KNOWN" in kerncheck("replay", "kerncheck-out/report.json", *kernels("known_split_k")).stdout


def test_a_promise_excuses_no_more_than_the_declared_arithmetic():
    declared = {"accumulator": "f32", "output_rounding": "once", "promised": {"accumulator": "f64", "reason": "old"}}
    assert check_f16(declared, "float32", 1)["findings"][0]["kind"] == "precision"


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"output_rounding": "twice"}, "expected one of: once, each_step"),
        ({"winograd": {"outputs": [4, 4], "taps": [3]}}, "the same 1 to 3 axes"),
        ({"winograd": {"outputs": [12], "taps": [5]}}, "at most 13"),
        ({"promised": {"accumulator": "f32"}}, "reason"),
    ],
)
def test_a_bad_declaration_is_explained(declared, message):
    Path("eager.py").write_text(BACKEND.format(declared=declared, sums_in="float32"))
    assert message in kerncheck("check", "--backend", "python:eager.py", status=2).stderr
