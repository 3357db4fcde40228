"""A run stays within its time and its memory, and leaves no process behind."""

import json
import os
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import COMMAND, SMALL, kerncheck, kernels, read_report, write_suite
from pointwise_kernel import pointwise_kernel

REPORT = "kerncheck-out/report.json"
FFT = {"op": "fft_c2c", "shape": [2]}
HUGE = 1 << 20


def cap_memory():
    # A sanitizer reserves terabytes of addresses.
    if b"libasan" not in COMMAND.read_bytes():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def capped(*arguments, status):
    return kerncheck(*arguments, status=status, preexec_fn=cap_memory, timeout=200)


def test_a_fault_after_many_calls_shrinks_to_one_case_repeated():
    backend = kernels("pool_runs_dry")
    capped("check", *backend, *SMALL, "--op", "fft_c2c", "--cases", 600, status=1)
    [finding] = read_report(REPORT)["findings"]
    assert (finding["needs"], finding["case"]["shape"]) == (["many calls in one process"], [1])
    assert not {"earlier_calls", "cut_short", "replays"} & finding.keys()
    kerncheck("replay", REPORT, *backend, status=1)


def test_a_long_history_that_cannot_be_left_out_takes_little_memory_and_is_cut_short_by_the_time():
    # Only a change of shape counts, so no single case brings the fault back however often it is run.
    backend = pointwise_kernel("if shapes[-1:] != [y.shape]: shapes.append(y.shape)\nif len(shapes) > 300: y += 1")
    done = capped("check", *backend, "--time", "5s", "--fail-fast", status=1)
    [finding] = read_report(REPORT)["findings"]
    assert len(finding["earlier_calls"]) >= 299
    assert "cut short by --time" in finding["message"] or "cut_short" not in finding
    assert "shrinking" in done.stderr


def test_time_bounds_a_diagnosis_which_shows_progress_and_leaves_a_true_finding():
    # Each call takes so long that shrinking would take minutes.
    backend = pointwise_kernel("open('calls', 'a').write('.')\ntime.sleep(1)\nif y.size > 1: y[0, 0, 1] += 1")
    suite = write_suite([{"op": "conv_forward", "x_shape": [1, 1, 57], "w_shape": [1, 1, 1]}])
    done = kerncheck("check", *backend, "--suite", suite, "--time", "0.5s", status=1)
    assert len(Path("calls").read_text()) <= 17
    [finding] = read_report(REPORT)["findings"]
    assert (finding["cut_short"], finding["needs"]) == (True, [])
    assert "cut short by --time" in finding["message"]
    assert "still shrinking the wrong_result in conv_forward" in done.stderr
    assert finding["case"]["x_shape"][2] > 1


def test_a_failure_is_in_the_report_before_it_is_diagnosed():
    backend = pointwise_kernel("if os.path.exists('seen'): time.sleep(600)\nopen('seen', 'w')\ny += 1")
    with subprocess.Popen([COMMAND, "check", *backend, "--timeout", "10m"], stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"shrinking a failure")
        process.kill()
    report = read_report(REPORT)
    [finding] = report["findings"]
    assert (report["complete"], report["summary"]["failed"], finding["cut_short"]) == (False, 1, True)
    Path("seen").unlink()
    kerncheck("replay", REPORT, *pointwise_kernel("y += 1"), status=1)


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_an_empty_tensor_costs_nothing_however_long_its_other_axes_are(backend):
    if not (COMMAND.parents[1] / f"lib/kerncheck/{backend}.so").exists():
        pytest.skip("not built")
    cases = [{"op": op, "shape": [0, 1 << 39], "axes": [1]} for op in ("fft_c2c", "fft_r2c", "fft_c2r")]
    cases.append({"op": "fft_c2r", "shape": [HUGE, 0, HUGE], "axes": [0, 2], "in_place": True})
    for op in ("conv_forward", "conv_backward_data", "conv_backward_filter"):
        cases.append({"op": op, "x_shape": [0, 2, HUGE, HUGE], "w_shape": [2, 2, 3, 3]})
        cases.append({"op": op, "x_shape": [1, 0, HUGE, HUGE], "w_shape": [2, 0, HUGE, HUGE]})
    cases.append({"op": "conv_transpose", "x_shape": [0, 2, HUGE, HUGE], "w_shape": [2, 2, 3, 3]})
    capped("check", "--backend", backend, "--suite", write_suite(cases), status=0)
    assert read_report(REPORT)["summary"]["passed"] == len(cases)


ESCAPE = """if calls == 1:
    subprocess.run(['sh', '-c', 'setsid sleep 90 & echo $! >> escaped'], env={'PATH': os.defpath}, check=True)
"""


def is_running(pid):
    try:
        return not select.select([os.pidfd_open(pid)], [], [], 0)[0]
    except ProcessLookupError:
        return False


def test_what_a_worker_started_ends_with_it_and_nothing_else_does():
    outlived = "if calls == 1 and any(os.path.exists('/proc/' + pid) for pid in earlier): open('outlived', 'w')\n"
    backend = pointwise_kernel("earlier = open('escaped').read().split()\n" + outlived + ESCAPE + "os._exit(1)")
    Path("escaped").touch()
    suite = write_suite([{"op": "conv_forward", "x_shape": [1, 1, 1], "w_shape": [1, 1, 1]}])
    # The bystander is a child of the harness from before it became one.
    script = 'sleep 90 >/dev/null 2>&1 & echo $! > bystander; exec "$@"'
    done = subprocess.run(["sh", "-c", script, "sh", COMMAND, "check", *backend, "--suite", suite], check=False)
    bystander = int(Path("bystander").read_text())
    assert (done.returncode, is_running(bystander)) == (1, True)
    os.kill(bystander, signal.SIGKILL)
    escaped = [int(pid) for pid in Path("escaped").read_text().split()]
    assert len(escaped) > 1
    assert not any(map(is_running, escaped))
    assert not Path("outlived").exists()


def test_what_a_worker_started_ends_when_the_harness_is_killed():
    backend = pointwise_kernel(ESCAPE + "time.sleep(600)")
    escaped = Path("escaped")
    escaped.touch()
    with subprocess.Popen([COMMAND, "check", *backend, "--timeout", "10m"], start_new_session=True) as process:
        while not escaped.read_text().endswith("\n") or os.getsid(int(escaped.read_text())) == process.pid:
            assert process.poll() is None
            time.sleep(0.02)
        daemon = os.pidfd_open(int(escaped.read_text()))
        os.killpg(process.pid, signal.SIGKILL)
    assert select.select([daemon], [], [], 30)[0]


def known_file(**changes):
    return json.dumps([{"op": "fft_c2c", "kind": "crash", "conditions": [], "reason": "why"} | changes])


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("--suite", lambda: '\n{"shape": [' + "1," * 100_000_000, "line 2 is over the limit of 128 MiB"),
        ("--suite", lambda: '{"shape": [' + "1," * 9_000_000, "a list is over the limit of 8388608 entries"),
        ("--suite", lambda: json.dumps(FFT | {"name": "n" * 20_000_000}), "a text is over the limit of 16 MiB"),
        ("--suite", lambda: json.dumps(FFT | {"name": "n" * 70_000}), "name is over the limit of 64 KiB"),
        ("--suite", lambda: json.dumps(FFT | {"axes": [0] * 70_000}), "axes is over the limit of 65536 entries"),
        ("--suite", lambda: json.dumps({"case": FFT, "algorithm": "a" * 70_000}), "algorithm is over the limit"),
        ("--suite", lambda: json.dumps({"case": FFT, "earlier_calls": [FFT] * 100_001}), "earlier_calls is over"),
        ("--suite", lambda: json.dumps({"schema": 1, "label": "l" * 20_000_000}), "a text is over the limit"),
        ("--suite", lambda: "op,shape,name\nfft_c2c,2," + "n" * 70_000, "name is over the limit of 64 KiB"),
        ("--suite", lambda: "op,shape\nfft_c2c,2" + "," * 100_000_000, ":2: the row is over the limit of 1 MiB"),
        ("--known", lambda: known_file(reason="r" * 70_000), "entry 1: reason is over the limit of 64 KiB"),
        ("--known", lambda: known_file(conditions=["rank = 1"] * 70_000), "conditions is over the limit"),
    ],
)
def test_input_past_a_limit_is_refused_in_a_few_words(option, text, cause):
    Path("input").write_text(text())
    done = capped("check", "--backend", "reference", "--cases", 1, option, "input", status=2)
    Path("input").unlink()
    assert cause in done.stderr
    assert len(done.stderr) < 300


def test_a_name_at_the_limit_is_kept_whole():
    name = "n" * (64 << 10)
    kerncheck("check", "--backend", "reference", "--suite", write_suite([FFT | {"name": name}]))
    assert read_report(REPORT)["cases"][0]["case"]["name"] == name
