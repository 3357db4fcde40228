"""What a finding keeps of a failure that cannot be run again, and known findings that name a message."""

import json
import sys
from pathlib import Path

import pytest
from conftest import check, kerncheck, read_report, write_suite

PYTHON = ("--backend-env", f"KERNCHECK_PYTHON={sys.executable}")
DOMAIN = "plain, op=conv_forward, rank=1, batch=any, channels=1, filters=1, taps=1, size=any"


def backend(body, **description):
    Path("mine.py").write_text(
        "import os\n"
        f"def describe(): return { ({'domain': DOMAIN} | description)!r}\n"
        "def run(case, tensors):\n"
        "    y = tensors['x'] * tensors['w']\n"
        f"    {body}\n"
        "    return y\n"
    )
    return ("--backend", "python:mine.py", *PYTHON)


def of_length(*lengths, batch=1):
    return write_suite({"op": "conv_forward", "x_shape": [batch, 1, n], "w_shape": [1, 1, 1]} for n in lengths)


@pytest.mark.parametrize(("batch", "length"), [(1, 1000), (5, 1000), (8192, 256)])
def test_a_failure_seen_once_keeps_the_output_that_it_gave(batch, length):
    once = "if not os.path.exists('seen'): open('seen', 'w'); y[-1, 0, -1] = 12345"
    [finding] = check(*backend(once), "--suite", of_length(length, batch=batch), status=1)["findings"]
    assert "seen once" in finding["message"]
    assert finding["declaration"]["class"] == "direct"
    evidence = finding["evidence"]
    got = dict(zip(evidence.get("indices", range(length)), evidence["got"], strict=True))
    assert got[batch * length - 1] == 12345
    assert min(batch * length, 3000) <= len(got) <= 4096
    if batch == 1:
        inputs = evidence["inputs"]
        assert evidence["got"][:-1] == evidence["want"][:-1] == [x * inputs["w"][0] for x in inputs["x"][:-1]]


def test_merging_keeps_the_evidence():
    arguments = (*backend("y[0, 0, 300:] += 1"), "--suite", of_length(301, 1))
    kerncheck("check", *arguments, "--shard", "0/2", "--json", "0.json", status=1)
    kerncheck("check", *arguments, "--shard", "1/2", "--json", "1.json")
    kerncheck("merge", "0.json", "1.json", "--json", "all.json", status=1)
    [before], [after] = (read_report(name)["findings"] for name in ("0.json", "all.json"))
    assert len(before["evidence"]["got"]) == 301
    assert (after["evidence"], after["declaration"]) == (before["evidence"], before["declaration"])


def test_an_entry_with_a_message_hides_no_other_error_even_one_that_shrinks_into_it():
    entry = {
        "op": "conv_forward",
        "kind": "error",
        "conditions": [],
        "message": "Error: no compiler",
        "reason": "theirs",
    }
    fails = backend("raise RuntimeError('no compiler' if y.size < 5 else 'bad address')", known_findings=[entry])
    [known] = check(*fails, "--suite", of_length(3, 4))["known_findings"]
    assert (known["occurrences"], known["shrink_steps"]) == (2, 0)
    report = check(*fails, "--suite", of_length(3, 9), status=1)
    assert (report["summary"]["known"], report["summary"]["failed"]) == (1, 1)


@pytest.mark.parametrize("own", [None, "true"])
def test_jax_is_told_not_to_take_the_devices_memory_unless_the_user_says_so(monkeypatch, own):
    name = "XLA_PYTHON_CLIENT_PREALLOCATE"
    monkeypatch.delenv(name, raising=False)
    if own:
        monkeypatch.setenv(name, own)
    check(*backend(f"assert os.environ[{name!r}] == {json.dumps(own or 'false')}"), "--suite", of_length(1))
