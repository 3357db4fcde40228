"""Bad usage and bad files exit 2, with the cause."""

import json
from pathlib import Path

import pytest
from conftest import kerncheck, write_suite


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("chek", 'did you mean "check"'),
        ("check --backend cpuu", 'did you mean "cpu"'),
        ("check --backend ./missing.so", "./missing.so: no such file"),
        ("check --op conv_foward", 'did you mean "conv_forward"'),
        ("check --cases 0", "--cases must be a whole number from 1"),
        ("check --cases -5", "--cases"),
        ("check --time soon", "--time must be a positive time"),
        ("check --seed x", "--seed"),
        ("check --shard 4/4", "from 0 to 3"),
        ("check --where dtype=float", '--where: in "dtype=float"'),
        ("check --hazards nan", "non_finite"),
        ("check --backend-env KEY", "KEY is to be taken from the environment"),
        ("check --backend-env =1", "NAME=VALUE or NAME"),
        ("check --suite resnet5", 'did you mean "resnet50"'),
        ("check --suite none.jsonl", "none.jsonl: cannot be read"),
        ("check --frobnicate", "--frobnicate"),
        ("replay", "FILE_OR_CASE"),
        ('eval {"op":"fft_c2c","shape":[2]}', "the key inputs is missing"),
        ("selftest nonesuch", "unknown selftest kernel"),
    ],
)
def test_bad_usage(arguments, cause):
    assert cause in kerncheck(*arguments.split(), status=2).stderr
    left = [path for path in Path().rglob("*") if path.is_file()]
    assert [path for path in left if "error" not in json.loads(path.read_text())["environment"]] == []


def test_a_bad_case_is_named_by_file_line_key_and_cause():
    good = {"op": "conv_forward", "x_shape": [1, 8, 4], "w_shape": [2, 4, 1], "groups": 2}
    done = kerncheck("check", "--suite", write_suite([good, {**good, "w_shape": [2, 3, 1]}]), status=2)
    assert (
        done.stderr == "kerncheck: suite.jsonl:2: w_shape has 3 channels, but x_shape has 8 in 2 groups (expected 4)\n"
    )


def test_a_case_too_large_for_memory_is_refused_before_anything_is_allocated():
    suite = write_suite([{"op": "fft_c2c", "shape": [1 << 20, 1 << 20]}])
    assert "too large" in kerncheck("check", "--backend", "reference", "--suite", suite, status=3).stdout


def test_every_command_has_help():
    for command in ("check", "replay", "eval", "backends", "selftest"):
        assert command in kerncheck("--help").stdout
        assert f"Usage: kerncheck {command}" in kerncheck(command, "--help").stdout


@pytest.mark.parametrize(
    "command",
    [
        ("check", "--backend", "reference", "--cases", 1, "--json"),
        ("bench", "--backend", "reference", "--suite", '{"op": "fft_c2c", "shape": [2]}', "--json"),
        ("export", '{"op": "fft_c2c", "shape": [2]}', "--as", "cpp", "-o"),
        ("export", '{"op": "fft_c2c", "shape": [2]}', "--as", "npy", "-o"),
    ],
)
def test_a_dash_makes_no_file_of_that_name(command):
    assert "cannot go to standard output" in kerncheck(*command, "-", status=2).stderr
    assert not Path("-").exists()
