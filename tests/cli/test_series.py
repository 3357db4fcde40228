"""A plugin's worker makes several calls for one request, and each is judged as if it had been alone."""

import pytest
from conftest import check, plugin, write_suite

CASE = {"op": "conv_forward", "x_shape": [1, 1, 3], "w_shape": [1, 1, 1]}


def report_of(*options, uses=80, status=1, **slips):
    suite = write_suite([{"case": CASE, "probe": "rounding", "uses": uses}])
    return check(*plugin("slips_in_use", **slips), "--suite", suite, *options, status=status)


# The first call of a series, one in its middle, and the last of all.
@pytest.mark.parametrize("use", [3, 20, 80])
@pytest.mark.parametrize(
    ("slip", "kind", "message"),
    [
        ("WRONG", "wrong_result", "y[0,0,0] is"),
        ("IDLE", "wrong_result|unwritten_output", "y[0,0,0]"),
        ("INPUT", "input_modified", "the input x[0,0,0] changed from"),
        ("GUARD", "out_of_bounds", "a write at element 3 of y"),
        ("FAR", "out_of_bounds", "a write at element 6003 of y"),
        ("WORKSPACE", "out_of_bounds", "outside the workspace"),
        ("ERROR", "error", "it broke"),
        ("REFUSAL", "error", "it is tired"),
        ("CRASH", "crash", "signal 6"),
    ],
)
def test_a_slip_in_one_call_is_found_in_that_call(slip, kind, message, use):
    (finding,) = report_of(**{slip: use})["findings"]
    assert finding["kind"] in kind.split("|")
    assert message in finding["message"]
    assert f"in use {use} of one plan" in finding["message"]


@pytest.mark.parametrize("later", ["CRASH", "ERROR", "FAR", "HANG"])
@pytest.mark.parametrize("slip", ["WRONG", "IDLE"])
def test_a_later_fault_does_not_hide_an_earlier_one(slip, later):
    (finding,) = report_of("--timeout", "0.5s", **{slip: 10, later: 12})["findings"]
    assert finding["kind"] in ("wrong_result", "unwritten_output")
    assert "in use 10 of one plan" in finding["message"]


def test_a_hang_is_found_in_its_call():
    (finding,) = report_of("--timeout", "0.5s", HANG=20)["findings"]
    assert finding["kind"] == "timeout"
    assert "no answer within 0.5 s, in use 20 of one plan" in finding["message"]


def test_each_call_has_the_whole_timeout():
    report = report_of("--timeout", "1s", uses=30, status=0, EACH_MILLISECONDS=100)
    assert report["summary"]["kernel_seconds"] >= 3
