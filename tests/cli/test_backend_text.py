"""A backend's words stay text on a terminal, in a CI runner's log, and in JUnit XML."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import BUILD, COMMAND, kerncheck, kernels, write_suite

WORDS = "a\x1b[1;31m\x9b2J\u202eb\r::error::one\n \u00a0::stop-commands::two ##[error]three"
OBEYED = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]|^\s*::|##\[", re.MULTILINE)
BACKEND = f"""
import os
WORDS = {WORDS!r}
def describe():
    return {{"name": WORDS, "device": WORDS, "versions": {{WORDS: WORDS}}, "algorithms": [{{"name": WORDS}}]}}
def supports(case):
    return True if case["shape"] != [3] else WORDS
def run(case, tensors):
    os.write(1, WORDS.encode() + b"\\x9b\\xc0\\x9b\\n")
    raise RuntimeError(WORDS)
"""
SUITE = [{"op": "fft_c2c", "shape": [length]} for length in (2, 3)]


@pytest.fixture
def wordy(_in_own_folder, monkeypatch):
    monkeypatch.setenv("KERNCHECK_PYTHON", sys.executable)
    Path("wordy.py").write_text(BACKEND)
    return ("--backend", "python:wordy.py", "--suite", write_suite(SUITE))


@pytest.mark.parametrize("command", ["check", "bench"])
def test_nothing_that_is_printed_or_written_would_be_obeyed(wordy, command):
    done = kerncheck(command, *wordy, "--json", "report.json", "--markdown", "-", "--junit", "-", status=1)
    assert "stop-commands" in done.stdout
    for text in (done.stdout, done.stderr, Path("report.json").read_text()):
        assert OBEYED.findall(text) == []


def test_nor_would_what_a_backend_says_as_it_fails_to_load(wordy):
    Path("wordy.py").write_text(f"print({WORDS!r})\nraise SystemExit(1)")
    message = kerncheck("check", *wordy, status=2).stderr
    assert ("stop-commands" in message, OBEYED.findall(message)) == (True, [])


def test_a_terminal_gets_our_colours_and_not_the_backends(wordy):
    ours, theirs = pty.openpty()
    settings = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([COMMAND, "check", *wordy], stdout=theirs, env=settings, check=False)
    os.write(theirs, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(ours, 65536)
    assert b"\x1b[1;31mFAILED\x1b[0m" in shown
    assert b"a\x1b" not in shown


def test_each_failure_of_one_fault_has_its_reason_in_its_body():
    case = {"op": "conv_backward_data", "w_shape": [1, 1, 2], "beta": 1}
    suite = write_suite([{**case, "x_shape": [1, 1, length]} for length in (4, 5, 6)])
    kerncheck("check", *kernels("beta_dropped"), "--suite", suite, "--junit", "junit.xml", status=1)
    bodies = [failure.text or "" for failure in ElementTree.parse("junit.xml").iter("failure")]
    assert ["what " in body for body in bodies] == [True] * 3


def test_the_class_of_a_timing_is_the_name_of_its_backend():
    Path("libmine.so").symlink_to(BUILD / "lib/kerncheck/reference.so")
    suite = write_suite(SUITE[:1])
    kerncheck("bench", "--backend", "./libmine.so", "--suite", suite, "--time-limit", "1ms", "--junit", "junit.xml")
    assert ElementTree.parse("junit.xml").find(".//testcase").get("classname") == "kerncheck.bench.libmine"
