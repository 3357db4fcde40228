"""Runs an installed kerncheck in the current folder, as a user would."""

import json
import shutil
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

RELEASED = Path(__file__).resolve().parents[1] / "data/released/programs-1"
STAND_IN = Path(__file__).parents[2] / "build/gpu/tests/lib/stand-in.so"
# For a framework whose "device" is host memory.
PASSES_IN_HOST_MEMORY = [f"--backend-env=LD_PRELOAD={STAND_IN}", "--backend-env=KERNCHECK_STAND_IN_PASSES=host_memory"]
needs_stand_in = pytest.mark.skipif(not STAND_IN.exists(), reason="the stand-in for a GPU has not been built")


@dataclass
class Ended:
    status: int
    output: str
    report: dict[str, Any]

    def assert_passed(self, cases: int) -> None:
        assert self.status == 0, self.output
        assert self.report["summary"]["passed"] == cases

    def finding(self, kind: str) -> dict[str, Any]:
        assert self.status == 1, self.output
        first: dict[str, Any] = self.report["findings"][0]
        assert first["kind"] == kind, self.output
        return first

    def assert_stopped(self, status: int, message: str) -> None:
        assert self.status == status, self.output
        assert message in self.output


@dataclass
class Command:
    prefix: Path

    def run(self, *arguments: str) -> Ended:
        report = Path("kerncheck-out/report.json")
        report.unlink(missing_ok=True)
        ended = subprocess.run([self.prefix / "bin/kerncheck", *arguments], capture_output=True, text=True)
        found = json.loads(report.read_text()) if report.exists() else {}
        return Ended(ended.returncode, ended.stdout + ended.stderr, found)

    def check(self, backend: str, *options: str, cases: int = 60) -> Ended:
        return self.run("check", "--backend", backend, "--cases", str(cases), "--fail-fast", *options)

    def copy_example(self, name: str) -> Path:
        return Path(shutil.copytree(self.prefix / "share/doc/kerncheck/examples" / name, name))


def script_backend(name: str, *parts: str) -> str:
    """Writes a backend's file, and returns what --backend calls it."""
    Path(name).write_text("\n".join(map(textwrap.dedent, parts)))
    return f"julia:{name}" if name.endswith(".jl") else f"python:{name}"


def plant_bug(file: Path, right: str, wrong: str) -> None:
    source = file.read_text()
    assert source.count(right) == 1
    file.write_text(source.replace(right, wrong))
