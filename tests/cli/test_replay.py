"""replay and eval."""

import json
import os
import subprocess

import numpy as np
import pytest
from conftest import COMMAND, DATA, SMALL, check, kerncheck, kernels, plugin, read_report, write_suite

RECORD = {"case": {"op": "fft_r2c", "shape": [4]}, "inputs": {"x": [1, 2, 3, 4]}}


def in_shell(line):
    settings = {**os.environ, "PATH": f"{COMMAND.parent}:{os.environ['PATH']}"}
    return subprocess.run(line, shell=True, env=settings, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("kernel", ["flipkernel_beta", "cache_lacks_alignment", "stale_weights", "empty_batch_divides"])
def test_a_replay_line_brings_its_finding_back(kernel):
    kerncheck("check", *kernels(kernel), *SMALL, "--fail-fast", "--json", "it's here/report.json", status=1)
    (finding,) = read_report("it's here/report.json")["findings"]
    assert in_shell(finding["replay"] + " --json again.json").returncode == 1
    (again,) = read_report("again.json")["findings"]
    assert (again["kind"], again["case"]) == (finding["kind"], finding["case"])
    kerncheck("replay", "it's here/report.json", "--backend", "reference")


def test_without_a_report_the_replay_line_holds_the_finding():
    case = {"op": "conv_transpose", "x_shape": [3, 2, 5], "w_shape": [2, 2, 3]}
    printed = kerncheck("replay", json.dumps(case), *kernels("batch_ignored"), status=1).stdout
    (line,) = (line for line in printed.splitlines() if line.startswith("  replay"))
    assert "x f32[2,1,1]" in in_shell(line.removeprefix("  replay")).stdout


def test_a_report_of_the_first_release_still_replays():
    report = DATA / "released" / "accuracy-report-1.json"
    names = ("flipkernel_beta", "cache_lacks_mode", "silent_tf32")
    kerncheck("replay", report, *kernels(*names), "--json", "again.json", status=1)
    before, after = ([(f["kind"], f["case"]) for f in read_report(path)["findings"]] for path in (report, "again.json"))
    assert len(before) > 2
    assert after == before


def test_a_record_is_held_to_its_expected_values():
    right = {**RECORD, "expected": [[10, 0], [-2, 2], [-2, 0]]}
    wrong = {**RECORD, "expected": [[10, 0], [-2, -2], [-2, 0]]}
    report = check("--backend", "reference", "--suite", write_suite([right, wrong]), status=1)
    assert [case["verdict"] for case in report["cases"]] == ["passed", "failed"]


def test_eval_prints_a_line_for_each_record():
    gradient = {
        "case": {"op": "conv_backward_filter", "x_shape": [1, 1, 2], "w_shape": [1, 1, 2], "dtype": "f64", "beta": 1},
        "inputs": {"x": [1, 1], "y": [1], "w": [1, -1]},
    }
    suite = write_suite([RECORD, gradient])

    def lines(*arguments):
        return [json.loads(line) for line in kerncheck("eval", suite, *arguments).stdout.splitlines()]

    assert lines() == [{"output": [[10, 0], [-2, 2], [-2, 0]]}, {"output": [2, 0]}]
    assert lines(*plugin("filter_gradient")) == [{"unsupported": "only the 1-D filter gradient"}, {"output": [2, 0]}]
    kerncheck("eval", "-", *plugin("filter_gradient"), input=json.dumps(RECORD), status=3)


def computed_in_f32(op):
    """A record whose expected values come from a running sum in f32."""
    x, w = np.random.default_rng(1).uniform(-1, 1, (2, 16, 16)).astype(np.float32)
    if op == "conv_forward":
        y = (x[:, None] * w[None]).cumsum(-1, dtype=np.float32)[..., -1]
        case = {"op": op, "x_shape": [16, 16, 1], "w_shape": [16, 16, 1]}
        return {
            "case": case,
            "inputs": {"x": x.ravel().tolist(), "w": w.ravel().tolist()},
            "expected": y.ravel().tolist(),
        }
    twiddles = np.exp(-2j * np.pi * np.outer(range(9), range(16)) / 16).astype(np.complex64)
    y = (x[:, None] * twiddles).cumsum(-1, dtype=np.complex64)[..., -1]
    expected = [[float(value.real), float(value.imag)] for value in y.ravel()]
    return {
        "case": {"op": op, "shape": [16, 16], "axes": [1]},
        "inputs": {"x": x.ravel().tolist()},
        "expected": expected,
    }


@pytest.mark.parametrize("op", ["conv_forward", "fft_r2c"])
def test_expected_values_may_have_the_errors_of_their_dtype_and_no_more(op):
    record = computed_in_f32(op)
    kerncheck("replay", write_suite([record]), "--backend", "reference")
    record["expected"][5] = (np.array(record["expected"][5]) + 1e-3).tolist()
    assert "FAIL" in kerncheck("replay", write_suite([record]), "--backend", "reference", status=1).stdout


def test_inexact_expected_values_do_not_widen_a_kernels_limit():
    kerncheck("replay", write_suite([computed_in_f32("conv_forward")]), *kernels("silent_tf32"), status=1)
