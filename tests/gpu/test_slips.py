"""Each slip planted in the CUDA glue must fail the stand-in run."""

import os
import shlex
import subprocess

import pytest
from slips import SLIPS


@pytest.fixture
def check(on_stand_in, gpu_test_libraries):
    def run(*arguments, **environment):
        backend = gpu_test_libraries / "cuda-with-slips.so"
        return on_stand_in("check", "--backend", backend, "--fail-fast", *arguments, **environment)

    return run


def test_with_no_slip_chosen_the_copy_passes(check):
    status, text, _, _ = check("--algo", "all", "--cases", 70, "--where", "elements<=500")
    assert status == 0, text


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_caught_and_its_replay_line_shows_it_again(check, build, gpu_test_libraries, tmp_path, name):
    slip = SLIPS[name]
    pin = ("--algo", slip.algorithm) if slip.algorithm else ()
    status, text, report, _ = check("--op", slip.op, "--where", slip.where, "--cases", 500, *pin, KERNCHECK_SLIP=name)
    assert status == 1, text
    finding = report["findings"][0]
    assert finding["kind"] in slip.kinds, text

    replay = [build / "bin/kerncheck", *shlex.split(finding["replay"])[1:]]
    environment = os.environ | {"KERNCHECK_ENV_LD_PRELOAD": str(gpu_test_libraries / "stand-in.so")}
    done = subprocess.run(replay, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    assert finding["algorithm"] in done.stdout
