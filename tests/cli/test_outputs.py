"""The formats for CI, each read back by a reader that is not ours."""

import csv
import io
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sample_reports as samples
from conftest import SMALL, check, kerncheck, kernels, write_suite
from sample_reports import SHOWN, save

KINDS = ("accuracy", "performance", "comparison")


def convert(report, option):
    kerncheck("convert", save(report), option, "out" + option)
    return Path("out" + option).read_bytes().decode()


def junit_results(text):
    """What each test holds, after a check of the totals."""
    (suite,) = root = ElementTree.fromstring(text)
    results = {}
    for test in suite.iter("testcase"):
        (result,) = [child.tag for child in test if child.tag != "system-out"] or ["passed"]
        results[test.get("classname").removeprefix("kerncheck."), test.get("name")] = result
    assert int(root.get("tests")) == int(suite.get("tests")) == len(results)
    for total, result in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        assert int(suite.get(total)) == list(results.values()).count(result)
    return results


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


class Rendered(HTMLParser):
    """Markdown as GitHub's own parser renders it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text = [], ""
        extensions = [word for name in ("table", "autolink", "strikethrough") for word in ("-e", name)]
        self.feed(subprocess.check_output(["cmark-gfm", "--unsafe", *extensions], input=markdown, text=True))

    def handle_starttag(self, tag, _attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_check_writes_what_convert_makes_of_its_report():
    def outputs(folder):
        return [
            word for name in ("junit", "markdown", "csv", "action-json") for word in (f"--{name}", f"{folder}/{name}")
        ]

    ops = ("--op", "conv_backward_data,fft_c2c")
    report = check(*kernels("beta_dropped"), *SMALL, *ops, "--cases", 60, *outputs("run"), status=1)
    kerncheck("convert", "kerncheck-out/report.json", *outputs("stored"))
    written = {path.name: path.read_text() for path in Path("run").iterdir()}
    assert written == {path.name: path.read_text() for path in Path("stored").iterdir()}

    (finding,) = report["findings"]
    assert junit_results(written["junit"]) == {
        ("conv_backward_data", "wrong_result: " + ", ".join(finding["needs"])): "failure",
        ("fft_c2c", "generated cases"): "passed",
    }
    assert finding["replay"] in ElementTree.fromstring(written["junit"]).find(".//failure").text
    assert finding["replay"] in Rendered(written["markdown"]).text
    assert written["markdown"].startswith("## ❌ kerncheck accuracy: failed\n\n**60 cases judged, ")
    rows = csv_rows(written["csv"])
    assert [(row["op"], row["dtype"], int(row["failed"])) for row in rows] == [
        (row["op"], row["dtype"], row["failed"]) for row in report["accuracy"]
    ]
    values = {entry["name"]: entry["value"] for entry in json.loads(written["action-json"])}
    worst = max(row["score"]["worst"] for row in report["accuracy"] if row["op"] == "fft_c2c")
    assert (values["findings"], values["fft_c2c"]) == (1, worst)


def test_every_output_shows_of_a_finding_what_the_terminal_does():
    case = {"op": "conv_forward", "x_shape": [1, 2, 2, 40], "w_shape": [1, 2, 1, 1]}
    options = ("--json", "report.json", "--markdown", "a.md", "--junit", "a.xml")
    printed = kerncheck("replay", json.dumps(case), *kernels("tile_edge"), *options, status=1).stdout
    facts = dict(re.findall(r"^  (\w+) +(.*)$", printed.split("\n\n")[1], re.MULTILINE))
    assert facts["got"].endswith(", 1, 0]")
    for text in (Path("a.md").read_text(), ElementTree.parse("a.xml").find(".//failure").text):
        assert dict(re.findall(r"^(\w+)  +(.*)$", text, re.MULTILINE)).items() >= facts.items()
    kerncheck("dashboard", "report.json", "-o", "index.html")
    for label in ("inputs", "want", "got"):
        assert f'["{label}","{facts[label]}"]' in Path("index.html").read_text()


def test_a_run_that_stopped_after_a_failure_has_failed_in_every_output():
    report = samples.accuracy() | {"findings": [], "complete": False, "stopped_because": "interrupted"}
    assert convert(report, "--markdown").startswith("## ❌ kerncheck accuracy: failed")
    assert "\nFAILED  150 cases judged" in kerncheck("merge", "report.json", status=1).stdout


def test_a_suite_has_a_test_and_a_row_for_each_case():
    layer = {"name": "layer", "op": "conv_backward_data", "x_shape": [1, 2, 5], "w_shape": [2, 2, 2]}
    suite = write_suite([layer, layer | {"beta": 1}, {"op": "fft_c2c", "shape": [4]}])
    check(*kernels("beta_dropped"), "--suite", suite, "--junit", "a.xml", "--csv", "a.csv", status=1)
    assert junit_results(Path("a.xml").read_text()) == {
        ("conv_backward_data", "layer/conv_backward_data"): "passed",
        ("conv_backward_data", "layer/conv_backward_data/2"): "failure",
        ("fft_c2c", "fft_c2c x c64[4]  y c64[4]  axes=[0]  forward"): "passed",
    }
    assert "kerncheck replay" in ElementTree.parse("a.xml").find(".//failure").text
    assert [row["verdict"] for row in csv_rows(Path("a.csv").read_text())] == ["passed", "failed", "passed"]


def test_junit_is_green_only_if_the_run_is():
    report = samples.passing()
    report["known_findings"] = samples.accuracy()["findings"][:1]
    assert sorted(junit_results(convert(report, "--junit")).values()) == ["passed", "passed", "skipped"]
    report.update(complete=False, stopped_because="interrupted")
    assert junit_results(convert(report, "--junit"))["run", "verdict"] == "error"
    assert "The run is incomplete: interrupted" in convert(report, "--markdown")

    check("--backend", "reference", "--where", "batch<0", "--junit", "none.xml", status=3)
    assert junit_results(Path("none.xml").read_text()) == {("run", "verdict"): "error"}


def test_the_gate_in_each_format():
    results = junit_results(convert(samples.gate(), "--junit"))
    assert {test: result for test, result in results.items() if result != "passed"} == {
        ("bench.new", "d/fft_c2c"): "failure",
        ("bench.old", "d/fft_c2c"): "skipped",
        ("gate.new", "b/fft_c2c"): "error",
        ("gate.new", "c/fft_c2c"): "failure",
    }
    markdown = convert(samples.gate(), "--markdown")
    assert "**6 timed, 1 failed, 1 unsupported, 1 regression, 1 slower, 1 same, 1 too noisy to tell**" in markdown
    assert "| `c/fft_c2c` | `new` | `old` | `slower` | 1 ms | 1.5 ms | +50.0% (+48.0% to +52.0%) |" in markdown
    rows = csv_rows(convert(samples.gate(), "--csv"))
    assert [(row["backend"], row["median_seconds"], row["ratio"], row["regression"]) for row in rows[4:7]] == [
        ("new", "0.0015", "1.5", "true"),
        ("old", "0.001", "", ""),
        ("new", "", "", ""),
    ]
    entry = json.loads(convert(samples.gate(), "--action-json"))[4]
    assert (entry["name"], entry["unit"], entry["value"], entry["range"]) == ("new/c/fft_c2c", "ns", 1.5e6, "± 15000")


def test_bench_and_compare_write_the_formats_too():
    layer = {"op": "conv_backward_data", "x_shape": [1, 2, 5], "w_shape": [2, 2, 2], "beta": 1, "name": "a"}
    bench = ("bench", "--suite", write_suite([layer]), "--backend", "reference", "--time-limit", "50ms")
    kerncheck(*bench, "--json", "times.json", "--csv", "times.csv", "--benchmark-json", "benchmark.json")
    (result,) = json.loads(Path("times.json").read_text())["results"]
    assert float(csv_rows(Path("times.csv").read_text())[0]["median_seconds"]) == result["seconds"]["median"]
    *repetitions, median = json.loads(Path("benchmark.json").read_text())["benchmarks"]
    assert (len(repetitions), median["name"]) == (sum(map(len, result["samples"])), "a/conv_backward_data_median")

    # Real samples might be too noisy to tell.
    steady = json.loads(Path("times.json").read_text())
    steady["results"][0]["samples"] = [[1e-6]] * 3
    Path("times.json").write_text(json.dumps(steady))
    kerncheck("compare", "times.json", "times.json", "--junit", "same.xml")
    assert list(junit_results(Path("same.xml").read_text())) == [("gate.reference", "a/conv_backward_data")]
    assert (
        "also given as OLD"
        in kerncheck("compare", "times.json", "./times.json", "--csv", "times.json", status=2).stderr
    )

    # The old backend's fault is not this run's, but it leaves nothing to compare.
    _, old, _, setting = kernels("beta_dropped")
    kerncheck(*bench, "--against", old, "--against-env", setting, "--junit", "gate.xml", status=3)
    assert sorted(junit_results(Path("gate.xml").read_text()).values()) == ["error", "passed", "skipped"]


def test_comparisons_in_each_format():
    changes = samples.comparison(changes=[samples.change("new_finding", "a"), samples.change("fixed_finding", "b")])
    assert junit_results(convert(changes, "--junit")) == {
        ("new_finding", "a"): "failure",
        ("fixed_finding", "b"): "passed",
    }
    assert [row["change"] for row in csv_rows(convert(changes, "--csv"))] == ["new_finding", "fixed_finding"]
    assert "the devices differ" in convert(changes, "--markdown")
    times = samples.comparison([samples.compared(0, "a", "faster", 0.5)])
    assert convert(times, "--markdown").startswith("## ✅")
    noisy = samples.comparison([samples.compared(0, "a", "too_noisy", 1)])
    assert "neither shown nor ruled out in 1 comparison" in convert(noisy, "--markdown")
    assert [row["ratio"] for row in csv_rows(convert(times, "--csv"))] == ["0.5"]
    entries = json.loads(convert(times, "--action-json"))
    assert {entry["name"]: entry["value"] for entry in entries} == {"regressions": 0, "a/fft_c2c": 0.5}


def test_compare_py_matches_the_cases_of_two_builds():
    for build, seconds in (("old", 1e-3), ("new", 1.25e-3)):
        results = [samples.timed(0, "a", f"./{build}.so", seconds), samples.failed(1, "b", f"./{build}.so")]
        results += [samples.timed(2, "c", f"./{build}.so", 1e-3) | {"algorithm": name} for name in ("gemm", "fft")]
        kerncheck("convert", save(samples.valid(samples.performance(results))), "--benchmark-json", build)
    tool = [sys.executable, "-B", "/usr/share/benchmark/compare.py", "--dump_to_json", "diff", "benchmarks"]
    subprocess.run([*tool, "old", "new"], check=True, stdout=subprocess.DEVNULL)
    rows = {row["name"]: row for row in json.loads(Path("diff").read_text())}
    assert rows["a/fft_c2c/default_median"]["measurements"][0]["time"] == pytest.approx(0.25)
    assert rows["a/fft_c2c/default"]["utest"]["time_pvalue"] < 0.001
    assert rows["c/fft_c2c/gemm_median"]["measurements"][0]["real_time"] == pytest.approx(1e6)


@pytest.mark.parametrize("kind", KINDS)
def test_names_stay_text(kind):
    report = samples.hostile_reports()[kind]
    root = ElementTree.fromstring(convert(report, "--junit"))
    assert root.find(".//property[@name='label']").get("value") == SHOWN
    assert root.find(".//failure").get("message").endswith(SHOWN)

    rows = csv_rows(convert(report, "--csv"))
    assert {row["label"] for row in rows} == {"'" + SHOWN}
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())

    page = Rendered(convert(report, "--markdown"))
    assert f"label {SHOWN} · backend" in page.text
    assert page.text.count("h@i.org") > 2
    tame = json.loads(json.dumps(report).replace(json.dumps(samples.HOSTILE), '"tame"'))
    assert [tag for tag in page.tags if tag != "wbr"] == Rendered(convert(tame, "--markdown")).tags


@pytest.mark.parametrize("label", ["+1", "-1", "@SUM(1)", " =1", "\t=1", "\n=1"])
def test_no_cell_is_a_formula(label):
    assert csv_rows(convert(samples.accuracy(label=label), "--csv"))[0]["label"] == "'" + label


def test_markdown_fits_a_comment_and_says_what_it_left_out():
    results = [samples.failed(index, f"case {index}", "new", "é" * 3000) for index in range(300)]
    markdown = convert(samples.performance(results, [samples.compared(300, "slow", "slower", 2)]), "--markdown")
    assert 40_000 < len(markdown.encode()) < 65_536
    assert f"\n{300 - markdown.count('```text')} more did not fit here" in markdown
    assert "| `slow/fft_c2c` |" in markdown
