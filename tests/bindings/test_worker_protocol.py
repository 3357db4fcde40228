"""A program that speaks the protocol itself."""

import json
from pathlib import Path

from installed_command import Command, plant_bug


def test_example_passes_and_catches_a_planted_bug(command: Command) -> None:
    worker = command.copy_example("worker") / "copy_worker.py"
    command.check(f"worker:{worker}").assert_passed(60)
    plant_bug(worker, 'math.prod(x["shape"])', 'x["shape"][0]')
    assert "rank > 1" in command.check(f"worker:{worker}").finding("unwritten_output")["needs"]


def test_requests_name_the_operands_and_the_output(command: Command) -> None:
    worker = command.copy_example("worker") / "copy_worker.py"
    plant_bug(worker, "request = json.loads(line)", 'request = json.loads(line); open("log", "ab").write(line)')
    plant_bug(worker, "op=fft_c2c, axis_count=0, last_axes=any", "op=conv_backward_filter")
    command.check(f"worker:{worker}", cases=1)
    describe, *others = map(json.loads, Path("log").read_text().splitlines())
    named = {(r["call"], *r["operands"], r["output"]) for r in others if "case" in r}
    assert named == {("supports", "y", "x", "w"), ("prepare", "y", "x", "w")}
    assert describe["dtypes"]["c64"] == {"python": "complex64", "julia": "ComplexF32", "bytes": 8}
    assert describe["ops"]["fft_r2c"]["keys"] == ["shape", "axes", "forward", "norm", "in_place"]
    assert describe["ops"]["conv_forward"]["scalars"] == ["alpha", "beta"]
    assert {"call": "describe", "protocol": 1, **json.loads(command.run("--tables").output)} == describe


def test_an_answer_outside_the_protocol_is_named(command: Command) -> None:
    worker = command.copy_example("worker") / "copy_worker.py"
    plant_bug(worker, '{"status": "ok"}', '{"state": "ok"}')
    command.check(f"worker:{worker}").assert_stopped(2, "the worker broke the protocol")


def test_a_worker_must_be_executable(command: Command) -> None:
    worker = command.copy_example("worker") / "copy_worker.py"
    worker.chmod(0o644)
    command.check(f"worker:{worker}").assert_stopped(2, "it is not executable")
