"""Large cases, the built-in suites, and rescaling them."""

import pytest
from conftest import ROOT, check, kerncheck, kernels, write_suite

LAYER = {"op": "conv_transpose", "x_shape": [4, 1, 300, 220], "w_shape": [1, 8, 1, 1], "activation": "relu"}


def test_the_report_says_which_check_was_used():
    suite = write_suite(
        [LAYER, {**LAYER, "x_shape": [1, 1, 3, 3]}, {"op": "fft_r2c", "shape": [65536, 4], "axes": [1]}]
    )
    report = check(*kernels("sequential"), "--suite", suite)
    assert [case["check"] for case in report["cases"]] == ["projected", "full", "projected"]
    assert 0 < report["cases"][0]["score"] < 8


def test_a_large_failure_is_shrunk_like_any_other():
    (finding,) = check(*kernels("batch_ignored"), "--suite", write_suite([LAYER]), status=1)["findings"]
    assert (finding["case"]["x_shape"], finding["needs"]) == ([2, 1, 1], ["batch > 1"])


def test_sampling_sees_a_loss_of_precision():
    (finding,) = check(*kernels("silent_tf32"), "--suite", write_suite([LAYER]), status=1)["findings"]
    assert finding["kind"] == "precision"


def test_dtype_and_batch_rescale_a_suite():
    suite = write_suite(
        [
            {"name": "a", "op": "conv_forward", "x_shape": [32, 2, 5], "w_shape": [2, 2, 3]},
            {"op": "fft_r2c", "shape": [8, 32], "axes": [0]},
        ]
    )
    conv, fft = (
        case["case"]
        for case in check("--backend", "reference", "--suite", suite, "--dtype", "f16", "--batch", 3)["cases"]
    )
    assert (conv["name"], conv["x_shape"][0], conv["dtype"]["w"]) == ("a", 3, "f16")
    assert (fft["shape"], fft["dtype"]) == ([8, 3], {"x": "f16", "y": "c32"})
    assert (
        "suite.jsonl:1: cannot take"
        in kerncheck("check", "--suite", write_suite([LAYER]), "--dtype", "c64", status=2).stderr
    )


@pytest.mark.parametrize("path", sorted((ROOT / "suites").glob("*.jsonl")), ids=lambda path: path.stem)
def test_each_built_in_suite_loads_and_is_skipped_without_the_memory(path):
    report = check("--backend", "reference", "--suite", path.stem, "--max-memory", "1K", status=3)
    assert report["summary"]["unsupported"] == len(path.read_text().splitlines())
    assert all(case["message"].startswith("skipped as too large") for case in report["cases"])
    assert report["summary"]["harness_peak_bytes"] < 100e6


def test_the_peak_memory_is_not_that_of_the_program_that_started_the_run():
    ballast = b"x" * 300_000_000
    report = check("--backend", "reference", "--cases", 1)
    assert 1e6 < report["summary"]["harness_peak_bytes"] < len(ballast) / 2


def test_the_sums_of_a_projection_add_no_error_of_their_own_to_f64():
    thin = [{"op": op, "shape": [140_000, 2], "dtype": "c128"} for op in ("fft_c2c", "fft_r2c", "fft_c2r")]
    report = check("--backend", "reference", "--suite", write_suite(thin))
    assert all(case["check"] == "projected" and case["score"] < 1.5 for case in report["cases"])
