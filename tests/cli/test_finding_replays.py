"""The trial that a finding stores fails when it is replayed, or the finding says how often it did."""

from conftest import SMALL, check, kerncheck, kernels, read_report, write_suite
from pointwise_kernel import pointwise_kernel

REPORT = "kerncheck-out/report.json"
CASE = {"op": "conv_forward", "x_shape": [1, 1, 2], "w_shape": [1, 1, 1]}
KEEPS_FIRST_FILTER = "shapes.append(tensors['w'].copy())\ny = tensors['x'] * shapes[0]"


def test_a_filter_cached_by_address_comes_with_the_call_that_cached_it():
    backend = kernels("filter_cached_by_address")
    [finding] = check(*backend, *SMALL, "--op", "conv_forward", "--cases", 40, status=1)["findings"]
    assert finding["needs"] == ["an earlier call with other values"]
    assert "replays" not in finding
    kerncheck("replay", REPORT, "--finding", 0, *backend, status=1)


def test_a_fault_that_was_pinned_on_a_used_worker_replays():
    backend = pointwise_kernel(KEEPS_FIRST_FILTER)
    check(*backend, "--suite", write_suite([CASE]), status=1)
    kerncheck("replay", REPORT, *backend, status=1)


def test_a_record_that_fails_only_after_another_comes_with_it():
    backend = pointwise_kernel(KEEPS_FIRST_FILTER)
    records = write_suite({"case": CASE, "inputs": {"x": [1, 2], "w": [w]}} for w in (1, 3))
    kerncheck("replay", records, *backend, "--json", "records.json", status=1)
    [finding] = read_report("records.json")["findings"]
    assert (finding["inputs"]["w"], finding["earlier_calls"][0]["inputs"]["w"]) == ([3], [1])
    kerncheck("replay", "records.json", *backend, status=1)


def test_a_fault_that_stops_showing_says_how_often_its_replay_failed():
    # The first record passes. The second fails in the first process alone.
    backend = pointwise_kernel("if calls > 2 and not os.path.exists('seen'): open('seen', 'w'); y += 1")
    records = write_suite({"case": CASE, "inputs": {"x": [1, 2], "w": [w]}} for w in (1, 3))
    printed = kerncheck("replay", records, *backend, "--json", "records.json", status=1).stdout
    [finding] = read_report("records.json")["findings"]
    assert finding["replays"]["failures"] == 0
    assert f"its replay failed 0 of {finding['replays']['tries']} times" in printed
