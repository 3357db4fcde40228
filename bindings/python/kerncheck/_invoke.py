"""Runs the command on a function that has been written out as a backend."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kerncheck._command import executable

_BAD_INPUT = 2


def check_options(options: Sequence[str]) -> None:
    if isinstance(options, str):
        raise TypeError(f"options must be a list of strings, not the string {options!r}")
    if any(option.split("=")[0] in ("--backend", "--json") for option in options):
        raise ValueError("options cannot have --backend or --json; the report is in the result")


def run_for_report(verb: str, backend: Path, options: Sequence[str]) -> tuple[bool, list[str], dict[str, Any]]:
    """Gives whether all held, the lines that were printed, and the report, which is left beside the backend."""
    path = backend.with_name("report.json")
    command = [executable(), verb, f"--backend=python:{backend}", f"--json={path}", *options]
    command.append(f"--backend-env=KERNCHECK_PYTHON={sys.executable}")
    ended = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        # For any other Python backend in the run.
        env={"KERNCHECK_PYTHON": sys.executable, **os.environ},
        check=False,
    )
    report = json.loads(path.read_text(encoding="utf-8")) if path.exists() else None
    if report is None or "error" in report["environment"]:
        message = ended.stderr.strip().removeprefix("kerncheck: ").replace(f"backend python:{backend}", "the function")
        error = ValueError if ended.returncode == _BAD_INPUT else RuntimeError
        raise error(message or f"kerncheck ended with status {ended.returncode} and no report")
    return ended.returncode == 0, ended.stdout.splitlines(), report
