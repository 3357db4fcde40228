"""Times the dashboard of a long history: making it, and opening it in headless Chromium.

    python3 bench/benchmarks/dashboard_load.py REPORT...

The history is copies of the given reports, with other commits and slightly other figures.
"""

import argparse
import json
import os
import random
import runpy
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[2]
REPEATS = 5


def write_history(reports: list[Path], count: int, folder: Path) -> None:
    dice = random.Random(0)
    for number in range(count):
        commit, kind = divmod(number, len(reports))
        report = json.loads(reports[kind].read_text())
        started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1.7e9 + 86_400 * commit))
        report["environment"].update(git_commit=f"{random.Random(commit).getrandbits(160):040x}", started=started)
        for result in report.get("results", []):
            factor = dice.uniform(0.98, 1.02)
            if "seconds" in result:
                result["seconds"] = {key: factor * value for key, value in result["seconds"].items()}
        (folder / f"{number}.json").write_text(json.dumps(report))


def cost_of_making(command: list[str | Path]) -> tuple[float, float]:
    """Seconds on the clock, and of the processor."""
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return after.elapsed - before.elapsed, used


def cost_of_opening(page: Path) -> tuple[float, float]:
    """Seconds until the charts are drawn in a new browser, and of the processor in the page's main thread."""
    browser = runpy.run_path(str(ROOT / "tests" / "cli" / "browser.py"))["Browser"]()
    try:
        browser.driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        browser.open(page)
        metrics = browser.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        used = next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
        return browser.script("return performance.now() / 1000"), used
    finally:
        browser.driver.quit()


def print_median(what: str, measure: Callable[[], tuple[float, float]]) -> None:
    elapsed, used = map(statistics.median, zip(*(measure() for _ in range(REPEATS)), strict=True))
    print(f"{what}: {elapsed:.1f} s, of the processor {used:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--kerncheck", type=Path, default=ROOT / "build" / "bin" / "kerncheck")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        page = folder / "index.html"
        write_history(arguments.reports, arguments.count, folder)
        read = sum(path.stat().st_size for path in folder.iterdir())
        print_median("making", lambda: cost_of_making([arguments.kerncheck, "dashboard", folder, "-o", page]))
        print_median("opening", lambda: cost_of_opening(page))
        print(f"{arguments.count} reports of {read / 1e6:.0f} MB give a page of {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
