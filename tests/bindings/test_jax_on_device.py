"""JAX with `cuda` memory, on its CPU device in place of a GPU. This shows the copies and the passes, not CUDA."""

import json

import pytest
from installed_command import PASSES_IN_HOST_MEMORY, needs_stand_in, script_backend

KERNEL = """
    import jax
    import jax.numpy as jnp

    cpus = jax.devices("cpu")
    jax.devices = lambda platform=None: cpus

    def describe():
        domain = "op=conv_forward, batch=2|128, channels=4, filters=4, size=5|4096, taps=1, rank=1; op=fft_c2c"
        return {"arrays": "jax", "memory": "cuda", "domain": domain, "algorithms": [{"class": "direct"}]}

    def prepare(case, tensors):
        return {"workspace_bytes": 100}

    def run(case, tensors):
        assert (tensors["workspace"] == 255).all()
        if case["op"] == "fft_c2c":
            return jnp.fft.fftn(tensors["x"], axes=case["axes"])
        wide = jnp.promote_types(tensors["x"].dtype, jnp.float32)
        y = jnp.einsum("nci,kc->nki", tensors["x"].astype(wide), tensors["w"][..., 0].astype(wide))
        y = y + case["beta"] * tensors["y"] if case["beta"] else y
        return RESULT
"""
POINTWISE = {"op": "conv_forward", "x_shape": [128, 4, 4096], "w_shape": [4, 4, 1]}
ELEMENTS = 2 * 128 * 4 * 4096


def check(command, case, result="y", *options):
    backend = script_backend("mine.py", KERNEL.replace("RESULT", result))
    return command.run("check", "--backend", backend, "--suite", json.dumps(case), *PASSES_IN_HOST_MEMORY, *options)


@needs_stand_in
@pytest.mark.parametrize(
    ("case", "tensor_bytes"),
    [
        (POINTWISE, 4 * ELEMENTS),
        (POINTWISE | {"dtype": "bf16", "layout": "channels_last"}, 2 * ELEMENTS),
        (POINTWISE | {"dtype": "f64", "beta": 2, "strides": {"x": [1, 524288, 128], "y": [4, 1, 512]}}, 8 * ELEMENTS),
        (POINTWISE | {"strides": {"x": [4096, 0, 1], "y": [16500, 4100, 1]}, "offset": {"y": 3}}, 2.5 * ELEMENTS),
        ({"op": "fft_c2c", "shape": [128, 8192], "axes": [1]}, 2 * 8 * 128 * 8192),
    ],
    ids=["packed", "bf16 with channels last", "permuted f64 with beta", "broadcast and gapped", "complex"],
)
def test_a_large_case_stays_on_the_device(command, case, tensor_bytes):
    ended = check(command, case)
    ended.assert_passed(1)
    statistics = ended.report["statistics"]
    assert statistics["runs_kept_on_device"] > 0
    assert "runs_fetched_from_device" not in statistics
    assert 0 < statistics["bytes_to_device"] + statistics["bytes_from_device"] < 0.02 * tensor_bytes


@needs_stand_in
def test_one_wrong_element_gets_the_finding_that_the_host_gives(command):
    spoiled = "y.at[77, 1, 1234].add(1) if y.shape == (128, 4, 4096) else y"
    on_device = check(command, POINTWISE, spoiled)
    on_host = check(command, POINTWISE, spoiled, "--backend-env=KERNCHECK_DEVICE_PASSES=")
    assert on_device.finding("wrong_result")["message"] == on_host.finding("wrong_result")["message"]
    assert on_device.report["statistics"]["runs_fetched_from_device"] > 0
    assert "runs_kept_on_device" not in on_host.report["statistics"]


@needs_stand_in
def test_the_copies_of_a_small_case_are_counted(command):
    ended = check(command, POINTWISE | {"x_shape": [2, 4, 5]})
    ended.assert_passed(1)
    statistics = ended.report["statistics"]
    output_bytes = 4 * 2 * 4 * 5
    assert statistics["bytes_to_device"] > statistics["bytes_from_device"] >= output_bytes
    assert statistics["bytes_from_device"] % output_bytes == 0
