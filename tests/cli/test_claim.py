"""Exit 0 means that all that was asked for was judged and held, and every output says what that was."""

import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import COMMAND, check, kerncheck, kernels, read_report, write_suite

REFERENCE = ("--backend", "reference", "--jobs", 1)
TINY = ("--op", "fft_c2c", "--where", "elements<100")
FFTS = [{"op": "fft_c2c", "shape": [n]} for n in range(2, 42)]
KERNEL = """
import ctypes, os, signal, time
import numpy as np
calls = 0
def describe():
    return {description}
def hook(stage, case, tensors=None):
    global calls
    if stage == {stage!r}:
        calls += 1
        {statement}
def supports(case):
    hook("supports", case)
def prepare(case, tensors):
    hook("prepare", case, tensors)
def run(case, tensors):
    hook("run", case, tensors)
    return np.fft.fftn(tensors["x"], axes=case["axes"])
"""
DOMAIN = "plain, op=fft_c2c, rank=1, length<100"


def numpy_fft(statement="pass", stage="run", domain=DOMAIN):
    """An honest kernel, but for a statement in one of its calls."""
    description = {"domain": domain} if domain else {}
    Path("kernel.py").write_text(KERNEL.format(description=description, stage=stage, statement=statement))
    return ("--backend", "python:kernel.py", "--backend-env", f"KERNCHECK_PYTHON={sys.executable}")


def test_every_output_states_the_claim():
    suite = write_suite([{"op": "fft_c2c", "shape": [3, 7]}, {"op": "fft_r2c", "shape": [5], "dtype": "f64"}])
    outputs = ("--markdown", "r.md", "--junit", "r.xml", "--csv", "r.csv", "--json", "r.json")
    done = kerncheck("check", *REFERENCE, "--suite", suite, "--op", "fft_c2c", *outputs)
    claim = read_report("r.json")["claim"]
    assert (claim["ops"], claim["dtypes"], claim["left_out"]) == (["fft_c2c"], ["c64"], {"not_chosen": 1})
    assert (claim["largest"]["elements"], claim["named"]) == (21, {"op=fft_c2c": 1})
    assert "non_finite" in claim["hazards"]
    kerncheck("dashboard", "r.json", "-o", "r.html")
    compared = kerncheck("compare", "r.json", "r.json").stdout
    for text in (done.stdout, compared, *(Path("r." + kind).read_text() for kind in ("md", "xml", "csv", "html"))):
        for words in ("elements 21", "non_finite", "output_rounding=", "1 case that --op"):
            assert words in text


def test_the_sizes_of_tensors_that_an_op_does_not_touch_are_not_claimed():
    forward = {"op": "conv_forward", "x_shape": [1, 2, 9], "w_shape": [3, 2, 2]}
    bias_gradient = {"op": "conv_backward_bias", "x_shape": [1, 500, 9], "w_shape": [4, 500, 7]}
    largest = check(*REFERENCE, "--suite", write_suite([forward, bias_gradient]))["claim"]["largest"]
    assert (largest["channels"], largest["taps"], largest["filters"]) == (2, 2, 4)


@pytest.mark.parametrize(
    ("options", "value"),
    [
        (("--where", "dtype=f32|f16"), "dtype=f16"),
        (("--op", "fft_c2c,fft_r2c"), "op=fft_r2c"),
        (("--layout", "channels_last"), "layout=channels_last"),
        (("--where", "channels>64"), "channels > 64"),
        (("--where", "length=4, rank=1; length=4, rank=2"), "rank = 2 (in length = 4, rank = 2)"),
    ],
)
def test_a_named_value_that_was_never_judged_is_no_pass(options, value):
    report = check(*numpy_fft(), "--cases", 20, *options, "--junit", "r.xml", "--csv", "r.csv", status=3)
    assert (report["verdict"], report["summary"]["passed"]) == ("incomplete", 20)
    assert value in report["shortfalls"][0]
    assert value in ElementTree.parse("r.xml").find(".//error").get("message")
    assert {row["run_verdict"] for row in csv.DictReader(Path("r.csv").read_text().splitlines())} == {"incomplete"}


def test_the_defaults_of_plain_are_not_named_values():
    assert check(*REFERENCE, *TINY, "--where", "plain", "--cases", 5)["shortfalls"] == []


@pytest.mark.parametrize(("ops", "status"), [("fft_c2c,fft_r2c", 0), ("fft_c2c,fft_r2c,fft_c2r", 3)])
def test_named_values_are_asked_of_a_merge_and_not_of_a_shard(ops, status):
    run = ("check", *REFERENCE, "--suite", write_suite([FFTS[0], {"op": "fft_r2c", "shape": [9]}]), "--op", ops)
    for shard in (0, 1):
        kerncheck(*run, "--shard", f"{shard}/2", "--json", f"{shard}.json")
    kerncheck("merge", "0.json", "1.json", "--json", "merged.json", status=status)
    kerncheck(*run, "--json", "whole.json", status=status)
    assert read_report("merged.json")["claim"] == read_report("whole.json")["claim"]


def test_a_suite_cut_short_is_no_pass_and_nor_is_its_merge_or_comparison():
    slow = (*numpy_fft("time.sleep(0.1)"), "--time", "1s")
    for shard in (0, 1):
        run = ("check", *slow, "--suite", write_suite(FFTS), "--shard", f"{shard}/2", "--json", f"{shard}.json")
        assert "the time ran out" in kerncheck(*run, status=3).stdout
    kerncheck("merge", "0.json", "1.json", "--json", "merged.json", status=3)
    merged = read_report("merged.json")
    assert merged["summary"]["passed"] + merged["claim"]["left_out"]["not_reached"] == len(FFTS)
    assert "INCOMPLETE" in kerncheck("compare", "merged.json", "merged.json", "--json", "c.json", status=3).stdout
    assert len(read_report("c.json")["shortfalls"]) == 2
    # For generated cases, the time is what was asked for.
    assert check(*slow)["verdict"] == "passed"


def test_a_suite_case_over_the_memory_limit_is_no_pass():
    suite = write_suite([FFTS[0], {"op": "fft_c2c", "shape": [2**19, 2**20], "axes": [1]}])
    assert check(*REFERENCE, "--suite", suite, status=3)["claim"]["left_out"] == {"too_large": 1}


def test_a_suite_case_may_be_outside_the_domain_but_not_refused_inside_it():
    suite = ("--suite", write_suite([*FFTS[:3], {"op": "fft_c2c", "shape": [128]}]))
    claim = check(*numpy_fft(), *suite)["claim"]
    assert (claim["left_out"], "length < 100" in claim["text"]["left out"]) == ({"outside_domain": 1}, True)
    picky = numpy_fft("if case['shape'] == [3]: raise NotImplementedError('odd')")
    assert check(*picky, *suite, status=3)["claim"]["left_out"] == {"outside_domain": 1, "refused": 1}


def test_refused_twins_are_counted():
    picky = numpy_fft(
        "if tensors['x'].dtype != np.complex64: raise NotImplementedError", domain=DOMAIN + ", dtype=f32|f64"
    )
    assert check(*picky, "--cases", 40)["claim"]["left_out"]["twin_refused"] > 0


@pytest.mark.parametrize("stage", ["supports", "prepare", "run"])
def test_refusing_the_last_case_and_all_after_is_a_finding(stage):
    tired = numpy_fft(f"if calls > {10 if stage == 'run' else 2}: raise NotImplementedError('tired')", stage)
    (finding,) = check(*tired, "--suite", write_suite(FFTS[:3]), status=1)["findings"]
    assert (finding["kind"], "stopped accepting" in finding["message"]) == ("error", True)
    kerncheck("replay", "kerncheck-out/report.json", *tired, status=1)


def test_a_backend_that_tires_in_generated_cases_is_a_finding_that_replays():
    (finding,) = check(*kernels("refuses_late"), "--cases", 30, status=1)["findings"]
    assert "stopped accepting" in finding["message"]
    kerncheck("replay", "kerncheck-out/report.json", *kernels("refuses_late"), status=1)


def test_refusing_some_data_of_a_case_is_a_finding():
    shy = numpy_fft("if not np.isfinite(tensors['x']).all(): raise NotImplementedError('NaN')")
    (finding,) = check(*shy, "--suite", write_suite(FFTS[:1]), status=1)["findings"]
    assert "stopped accepting" in finding["message"]


@pytest.mark.parametrize("length", [4, 2**20])
@pytest.mark.parametrize(
    ("damage", "kind"),
    [("y.ctypes.data + y.nbytes", "out_of_bounds"), ("x.ctypes.data", "input_modified")],
)
def test_memory_is_checked_after_a_refusal(damage, kind, length):
    statement = f"x, y = tensors['x'], tensors['y']; ctypes.memset({damage}, 1, 8); raise NotImplementedError"
    backend = numpy_fft(statement, domain=f"plain, op=fft_c2c, rank=1, length={length}")
    suite = write_suite([{"op": "fft_c2c", "shape": [length]}])
    assert [found["kind"] for found in check(*backend, "--suite", suite, status=1)["findings"]] == [kind]


@pytest.mark.parametrize(("place", "status"), [("y.ctypes.data + y.nbytes", 1), ("y.ctypes.data", 3)])
def test_a_prepare_that_refuses_may_write_into_a_tensor_but_not_past_it(place, status):
    backend = numpy_fft(f"y = tensors['y']; ctypes.memset({place}, 1, 8); raise NotImplementedError", "prepare")
    findings = check(*backend, "--suite", write_suite(FFTS[:1]), status=status)["findings"]
    assert [found["kind"] for found in findings] == (["out_of_bounds"] if status == 1 else [])


@pytest.mark.parametrize("domain", [DOMAIN, ""], ids=["in the run", "while its refusals are learned"])
def test_a_hang_that_never_recurs_is_an_intermittent_finding(domain):
    once = numpy_fft("if calls == 3 and not os.path.exists('hung'): open('hung', 'w'); time.sleep(600)", domain=domain)
    report = check(*once, "--where", DOMAIN, "--cases", 3, "--timeout", "1s", status=1)
    assert [(found["kind"], found["intermittent"]) for found in report["findings"]] == [("timeout", True)]


@pytest.mark.parametrize("whole_machine", [False, True])
def test_a_stall_of_the_machine_is_forgiven_and_reported(whole_machine):
    os.mkfifo("pid")
    backend = numpy_fft("if calls == 1: open('pid', 'w').write(str(os.getpid())); time.sleep(0.3)")
    arguments = ("check", *backend, "--suite", write_suite(FFTS[:1]), "--timeout", "1s", "--json", "r.json")
    with subprocess.Popen([COMMAND, *arguments], stdout=subprocess.DEVNULL) as harness:
        stopped = [int(Path("pid").read_text()), *([harness.pid] if whole_machine else [])]
        for pid in stopped:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(2)
        for pid in reversed(stopped):
            os.kill(pid, signal.SIGCONT)
    assert (harness.returncode, read_report("r.json")["claim"]["stalls"]) == (0, 1)


def test_nan_is_checked_by_default():
    (finding,) = check(*kernels("nan_to_zero"), "--cases", 10, status=1)["findings"]
    assert "a NaN or infinity in the input" in finding["needs"]


def test_a_mistyped_corpus_is_said_to_have_replayed_nothing():
    assert "nothing was replayed" in kerncheck("check", *REFERENCE, *TINY, "--cases", 2, "--corpus", "corpsu").stdout
    assert read_report("kerncheck-out/report.json")["claim"]["corpus"] == {
        "folder": "corpsu",
        "cases": 0,
        "replayed": 0,
    }
