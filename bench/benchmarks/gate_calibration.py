"""How often the gate is wrong: the figures of docs/gate.md.

It gates `cpu` on itself, and a copy of `cpu` that is 10% slower on `cpu`, again and again with the default settings.
Run it after a build of the `test` preset.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
SUITE = Path(__file__).with_suffix(".jsonl")
# Works and sleeps by turns, for up to a tenth of a second each, on memory too large for a cache.
NEIGHBOUR = """
import random, time
memory = bytearray(64 << 20)
while True:
    end = time.monotonic() + random.random() / 10
    while time.monotonic() < end:
        memory.reverse()
    time.sleep(random.random() / 10)
"""


@contextlib.contextmanager
def neighbours(count: int) -> Iterator[None]:
    processes = [subprocess.Popen(["python3", "-c", NEIGHBOUR]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()


def report_of(build: Path, path: Path, *arguments: str) -> dict[str, Any]:
    done = subprocess.run(
        [build / "bin/kerncheck", *arguments, "--json", path], capture_output=True, text=True, check=False
    )
    if done.returncode not in (0, 1):
        raise SystemExit(done.stdout + done.stderr)
    report: dict[str, Any] = json.loads(path.read_text())
    return report


def gate(build: Path, path: Path, slowdown: float, seed: int) -> dict[str, Any]:
    slowed = [f"--backend={build}/benchmarks/slowed.so", f"--backend-env=SLOWED_BY={slowdown}"]
    slowed.append(f"--backend-env=SLOWED_PLUGIN={build}/lib/kerncheck/cpu.so")
    new = slowed if slowdown else ["--backend=cpu"]
    return report_of(
        build, path, "bench", f"--suite={SUITE}", *new, "--against=cpu", "--against-name=old", f"--seed={seed}"
    )


def print_row(title: str, reports: list[dict[str, Any]]) -> None:
    cases = [case for report in reports for case in report["comparisons"]]
    failed = sum(report["summary"]["regressions"] > 0 for report in reports)
    seconds = statistics.median(report["summary"].get("seconds", 0) for report in reports)
    print(
        f"| {title} | {failed} of {len(reports)} | {sum(case['regression'] for case in cases)} of {len(cases)}",
        f"| {sum(case['verdict'] == 'too_noisy' for case in cases)}",
        f"| {statistics.median(case.get('detectable', float('inf')) for case in cases):.1%} | {seconds:.0f} s |",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--neighbours", type=int, default=1, help="processes that compete for the machine")
    parser.add_argument("--keep", type=Path, help="a folder for the reports")
    options = parser.parse_args()
    build = options.build.resolve()
    with tempfile.TemporaryDirectory() as scratch, neighbours(options.neighbours):
        folder = options.keep or Path(scratch)
        runs = {
            (slowdown, seed): gate(build, folder / f"{slowdown}-{seed}.json", slowdown, seed)
            for seed in range(options.runs)
            for slowdown in (0, 0.1)
        }
        print("| Gate | Runs that failed | Cases called a regression | Too noisy | Median `could see` | A run |")
        print("|---|---|---|---|---|---|")
        for slowdown, title in ((0, "itself"), (0.1, "10% slower")):
            print_row(f"`bench`, {title}", [runs[slowdown, seed] for seed in range(options.runs)])
            pairs = [
                (f"{folder}/0-{seed - 1 if seed else options.runs - 1}.json", f"{folder}/{slowdown}-{seed}.json")
                for seed in range(options.runs)
            ]
            for name, flags in (("compare", []), ("compare --baseline", ["--baseline=old"])):
                compared = [report_of(build, folder / "compared.json", "compare", *pair, *flags) for pair in pairs]
                print_row(f"`{name}`, {title}", compared)


if __name__ == "__main__":
    main()
