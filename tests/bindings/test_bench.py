"""kerncheck.bench, and the clocks of the Python and Julia workers."""

import itertools
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from installed_command import script_backend
from test_julia import FAKE_CUDA

import kerncheck

SCALE = {"op": "conv_forward", "x_shape": [1, 1, 64], "w_shape": [1, 1, 1], "beta": 2}
SHORTEST = ["--time-limit", "1ms"]

PYTHON = """
    import numpy as np
    def describe():
        return {{"arrays": "{arrays}"}}
    def run(case, tensors):
        x, w, y = tensors["x"], tensors["w"], tensors["y"]
        with open("calls", "a") as log:
            print(np.asarray(x).tobytes().hex(), np.asarray(y).tobytes().hex(), file=log)
        y[...] = x * w + case["beta"] * y
"""
JULIA = """
    describe() = (memory="{memory}",)
    function run(case, (; x, w, y))
        open(log -> println(log, hash(x), " ", hash(y)), "calls", "a")
        y .= x .* w .+ Float32(case.beta) .* y
    end
"""


@pytest.mark.parametrize(
    "source",
    [
        ("mine.py", PYTHON.format(arrays="numpy")),
        ("mine.py", PYTHON.format(arrays="cupy")),
        ("mine.jl", JULIA.format(memory="host")),
        ("mine.jl", FAKE_CUDA, JULIA.format(memory="cuda")),
    ],
    ids=["numpy", "cupy", "julia", "cuda.jl"],
)
def test_each_worker_changes_the_inputs_and_restores_the_output(command, source):
    environment = f"--backend-env=PYTHONPATH={Path(__file__).with_name('fake_cupy')}"
    options = ["--suite", json.dumps(SCALE), "--backend", script_backend(*source), environment, *SHORTEST]
    subprocess.run([command.prefix / "bin/kerncheck", "bench", "--cache", "cold", *options], check=True)
    (result,) = json.loads(Path("kerncheck-out/bench.json").read_text())["results"]
    assert (result["timer"], result["workspace_bytes"]) == ("worker", 0)
    assert "copy_seconds" in result
    # The last worker is only timed.
    calls = [tuple(line.split()) for line in Path("calls").read_text().splitlines()][-9:]
    assert all(before[0] != call[0] for before, call in itertools.pairwise(calls))
    assert len(set(calls)) == len(dict(calls)) > 2


PYTHON_CHEAT = """
    calls = 0
    def describe():
        return {{"arrays": "{arrays}"}}
    def run(case, tensors):
        global calls
        calls += 1
        tensors["y"][...] = (calls != 6) * (tensors["x"] * tensors["w"] + case["beta"] * tensors["y"])
"""
JULIA_CHEAT = """
    const calls = Ref(0)
    run(case, (; x, w, y)) = y .= ((calls[] += 1) != 6) .* (x .* w .+ Float32(case.beta) .* y)
"""


@pytest.mark.parametrize(
    "source",
    [
        ("mine.py", PYTHON_CHEAT.format(arrays="numpy")),
        ("mine.py", PYTHON_CHEAT.format(arrays="cupy")),
        ("mine.jl", JULIA_CHEAT),
    ],
    ids=["numpy", "cupy", "julia"],
)
def test_each_worker_hands_over_one_wrong_timed_call(command, source):
    environment = f"--backend-env=PYTHONPATH={Path(__file__).with_name('fake_cupy')}"
    options = ["--suite", json.dumps(SCALE), "--backend", script_backend(*source), environment]
    assert subprocess.run([command.prefix / "bin/kerncheck", "bench", *options], check=False).returncode == 1
    (result,) = json.loads(Path("kerncheck-out/bench.json").read_text())["results"]
    assert result["message"].endswith("in a timed call")


def test_a_function_is_timed_against_another():
    def numpy_fft(x):
        return np.fft.fft(x)

    suite = [{"shape": [4, 64], "axes": [-1]}]
    result = kerncheck.bench(
        numpy_fft,
        "fft_c2c",
        "rank=2, axis_count=1",
        against=numpy_fft,
        suite=suite,
        options=[*SHORTEST, "--threshold", "100000%"],
    )
    assert result, result
    (comparison,) = result.comparisons
    assert (comparison["backend"], comparison["against"]) == ("numpy_fft", "numpy_fft (old)")
    assert "new/old" in repr(result)
    assert "function.py" not in repr(result)


def test_a_function_gets_layers_that_it_takes_and_no_number_if_it_is_wrong():
    def pointwise(x, w):
        return np.einsum("nchw,kc->nkhw", x, w[:, :, 0, 0])

    result = kerncheck.bench(pointwise, where="taps=1", options=[*SHORTEST, "--cases", "1"])
    assert result, result
    assert result.results[0]["case"]["x_shape"] == [1, 64, 56, 56]
    wrong = kerncheck.bench(lambda x, w: 2 * pointwise(x, w), where="taps=1", options=SHORTEST)
    assert not wrong
    assert [each["status"] for each in wrong.results] == ["failed"] * 4
