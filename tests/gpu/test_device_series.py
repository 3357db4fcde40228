"""The calls of a small case share their transfers, and each is still judged as if it had been alone."""

import json

import pytest

CASE = {"op": "fft_c2c", "shape": [3], "axes": [], "dtype": "c64"}


@pytest.fixture
def check(on_stand_in, gpu_test_libraries):
    def run(uses=80, **environment):
        suite = json.dumps({"case": CASE, "probe": "rounding", "uses": uses})
        backend = gpu_test_libraries / "slips-in-series.so"
        return on_stand_in("check", "--backend", backend, "--suite", suite, **environment)

    return run


def test_more_calls_take_no_more_transfers(check, tmp_path):
    counts = []
    for uses in (4, 12):
        log = tmp_path / f"transfers-{uses}"
        outcome = check(uses, KERNCHECK_STAND_IN_TRANSFERS=log)
        assert outcome.status == 0, outcome.text
        counts.append(len(log.read_text().splitlines()))
    assert 0 < counts[0] == counts[1]


# The first call of a series, one in its middle, and the last of all.
@pytest.mark.parametrize("use", [3, 20, 80])
@pytest.mark.parametrize(
    ("slip", "kind", "message"),
    [
        ("WRONG", "wrong_result", "y[0] is"),
        ("IDLE", "wrong_result|unwritten_output", "y[0]"),
        ("INPUT", "input_modified", "the input x[0] changed from"),
        ("GUARD", "out_of_bounds", "a write at element 3 of y"),
        ("FAR", "out_of_bounds", "an unmapped address on the device"),
        ("WORKSPACE", "out_of_bounds", "outside the workspace"),
        ("ERROR", "error", "it broke"),
        ("REFUSAL", "error", "it is tired"),
        ("CRASH", "crash", "signal 6"),
    ],
)
def test_a_slip_in_one_call_is_found_in_that_call(check, slip, kind, message, use):
    (finding,) = check(**{slip: use}).report["findings"]
    assert finding["kind"] in kind.split("|")
    assert message in finding["message"]
    assert f"in use {use} of one plan" in finding["message"]


@pytest.mark.parametrize("later", ["ERROR", "REFUSAL", "WORKSPACE"])
@pytest.mark.parametrize(("slip", "kind"), [("WRONG", "wrong_result"), ("WORKSPACE", "out_of_bounds")])
def test_a_later_fault_does_not_hide_an_earlier_one(check, slip, kind, later):
    (finding,) = check(**{later: 7, slip: 5}).report["findings"]
    assert finding["kind"] == kind
    assert "in use 5 of one plan" in finding["message"]


@pytest.mark.parametrize(("later", "kind"), [("CRASH", "crash"), ("FAR", "out_of_bounds")])
def test_a_call_that_loses_the_device_is_found_in_place_of_the_outputs_that_were_on_it(check, later, kind):
    (finding,) = check(WRONG=5, **{later: 7}).report["findings"]
    assert finding["kind"] == kind
    assert "in use 7 of one plan" in finding["message"]
