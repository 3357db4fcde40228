"""The cpu backend, and with it backends/lowering/."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import COMMAND, DATA, ROOT, SMALL, check, kerncheck, read_report, write_suite

CPU = ("--backend", "cpu")


def test_the_default_run_passes_1000_cases_of_each_op_and_800_of_its_extensions():
    report = check(*CPU)
    summary = report["summary"]
    assert (summary["unsupported"], len(summary["by_op"])) == (0, 9)
    for op, counts in summary["by_op"].items():
        assert counts["passed"] + counts["known"] == pytest.approx(1000 if "fft" in op else 1800, abs=1), op
    assert report["coverage"]["not_covered"] == []
    assert set(report["environment"]["versions"]) == {"oneDNN", "OpenBLAS", "FFTW"}
    assert report["statistics"]["fft_plan_cache_hits"] > 0
    steps = {step for row in report["accuracy"] for route in row["routes"] for step in route.split("+")}
    assert steps >= {"native", "gauss", "split", "flip", "pad", "epilogue", "passes", "conjugate", "normalise"}


def test_every_algorithm_passes():
    report = check(*CPU, *SMALL, "--algo", "all", "--cases", 700, "--seed", 1)
    libraries = {row["algorithm"].split("/")[0] for row in report["accuracy"]}
    assert libraries == {"onednn", "onednn-blocked", "im2col", "openblas", "fftw", "fftw-embedded", "epilogue"}


def test_one_algorithm_can_be_pinned():
    report = check(*CPU, *SMALL, "--algo", "im2col", "--cases", 100)
    assert {row["algorithm"] for row in report["accuracy"]} == {"im2col"}
    assert report["summary"]["passed"] == 100


def test_the_opt_in_hazards_hold_for_ffts():
    arguments = ("--op", "fft_c2c,fft_r2c,fft_c2r", "--hazards", "non_finite,concurrent", "--cases", 100)
    assert check(*CPU, *SMALL, *arguments)["summary"]["passed"] == 100


def test_the_libraries_own_faults_are_listed_without_failing_the_run():
    report = check(*CPU, "--suite", DATA / "library-faults.jsonl", "--algo", "all")
    assert any("strided bias" in finding["reason"] for finding in report["known_findings"])


def test_resnet50_passes_at_batch_1():
    assert check(*CPU, "--suite", "resnet50", "--batch", 1)["summary"]["passed"] == 69


@pytest.mark.parametrize(("name", "count"), [("conv-pytorch.jsonl", 200), ("fft-numpy.jsonl", 120)])
def test_it_reproduces_the_golden_records(name, count):
    assert f"PASSED  {count} cases" in kerncheck("replay", DATA / name, *CPU).stdout


def test_the_first_line_names_the_default_backend():
    first = kerncheck("check", "--cases", 1).stdout.splitlines()[0]
    assert first.startswith("backend cpu (" if "unusable  cuda" in kerncheck("backends").stdout else "backend cuda (")


# Three threads share the work unevenly, on any machine.
THREADED = (*CPU, "--backend-env", "OMP_NUM_THREADS=3")


def test_a_large_complex_product_reaches_onednn_with_channels_last():
    layer = {"x_shape": [1, 17, 90, 91], "w_shape": [18, 17, 3, 3], "padding": 1, "dtype": "c64"}
    cases = [
        {**layer, "op": "conv_forward", "bias": True, "alpha": [1, 2], "beta": [0, -1], "mode": "convolution"},
        {**layer, "op": "conv_backward_data", "padding": [[-1, 2], [1, 0]]},
        {**layer, "op": "conv_backward_filter", "dtype": {"x": "f32", "w": "c64", "y": "c64"}},
    ]
    report = check(*THREADED, "--suite", write_suite(cases))
    assert report["summary"]["passed"] == 3
    # With channels first, it would be its im2col.
    assert [row["algorithm"] for row in report["accuracy"] if "gemm:" in row["algorithm"]] == []


def test_large_ffts_pass_on_threads_and_measured_plans():
    cases = [
        {"op": "fft_c2c", "shape": [2049, 64], "axes": [1], "norm": "by_n", "dtype": "c32"},
        {"op": "fft_c2c", "shape": [16, 16400], "axes": [0], "in_place": True, "offset": {"x": 1, "y": 1}},
    ]
    assert check(*THREADED, "--suite", write_suite(cases))["summary"]["passed"] == 2


@pytest.mark.parametrize(
    ("keys", "route"),
    [
        ({"op": "fft_r2c"}, "native"),
        ({"op": "fft_r2c", "norm": "by_n"}, "permute+normalise"),
        ({"op": "fft_c2r", "forward": True, "dtype": "f64"}, "conjugate+permute"),
    ],
)
def test_a_real_fft_on_an_outer_axis_is_transposed_only_if_it_is_copied_anyway(keys, route):
    report = check(*THREADED, "--suite", write_suite([{"shape": [16, 16401], "axes": [0], **keys}]))
    assert report["summary"]["passed"] == 1
    assert list(report["accuracy"][0]["routes"]) == [route]


def own_speed(*layers):
    write_suite([{"x_shape": [1, 4, 6], "w_shape": [4, 4, 3], **layer} for layer in layers], "real_conv.jsonl")
    options = ["--kerncheck", COMMAND, "--suites", ".", "--group", "real_conv", "--time-limit", "0.01s"]
    script = ROOT / "bench/benchmarks/own_speed.py"
    done = subprocess.run([sys.executable, script, *options], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout.splitlines()[-1].split()


def test_the_comparison_gives_the_geometric_mean_and_its_verdict():
    status, line = own_speed({"op": "conv_forward"}, {"op": "conv_backward_data"}, {"op": "conv_backward_filter"})
    report = json.loads(Path("kerncheck-out/cpu-against-bare_onednn.json").read_text())
    mean = math.prod(row["ratio"]["estimate"] for row in report["comparisons"]) ** (1 / 3)
    assert float(line[2]) == pytest.approx(mean, abs=1e-3)
    assert (status, line[3]) == ((0, "met") if mean <= 1.05 else (1, "MISSED"))


def test_the_comparison_gives_no_mean_of_only_some_cases():
    status, line = own_speed({"op": "conv_forward"}, {"op": "conv_forward", "dtype": "f64"})
    assert (status, line[2:6]) == (1, ["INCOMPLETE:", "1", "of", "2"])


@pytest.mark.parametrize(
    "where", ["op=fft_c2c|fft_r2c, length=1024", "op=conv_forward, image>=12544", "points>=65536, op=fft_c2c"]
)
def test_a_domain_of_large_sizes_is_judged(where):
    report = check(*CPU, "--where", where, "--cases", 40)
    assert report["summary"]["passed"] + report["summary"]["known"] >= 40
    assert "too_large" not in report["claim"]["left_out"]


def test_slow_cases_that_gave_way_are_counted_and_do_not_pass_for_judged():
    report = check(*CPU, "--where", "op=fft_c2c, length=1024, axis_count=1|3", "--cases", 40, status=3)
    assert report["shortfalls"] == ["no case was judged with axis_count = 3"]
    assert report["claim"]["left_out"]["too_slow"] > 0


def test_the_claim_has_the_extremes_that_the_domain_makes_too_slow_as_a_suite():
    done = kerncheck("check", *CPU, "--op", "matmul", "--where", "plain, m%128=0, n%128=0, k%64=0")
    extremes = [json.loads(line) for line in read_report("kerncheck-out/report.json")["claim"]["slow_extremes"]]
    assert f"{len(extremes)} extreme cases that the domain makes too slow" in done.stdout
    assert max(case["x_shape"][0] for case in extremes) > 2**16
    report = check(*CPU, "--suite", write_suite(extremes), "--max-memory", "300MB", status=3)
    assert report["claim"]["left_out"] == {"too_large": len(extremes)}
