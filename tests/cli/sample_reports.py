"""Reports with chosen figures and names, which no real run could be made to give."""

import json
from pathlib import Path

import jsonschema
from conftest import DATA, ROOT

SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "reports/schemas").glob("*-report.schema.json")}
MARKUP = (
    "=1+1</script><!--<img src=x onerror=\"document.title=1\"> ]]> &amp; 'a' |b\\| `c` ``` *d* [e](f) @g h@i.org "
    "www.j.org $& {{data}};\t-2,é😀\n```\n# k"
)
HOSTILE = MARKUP + "\r\x00\x1b[0m\u202e\uffff"
# What HOSTILE reads as in any output.
SHOWN = MARKUP + r"\u000d\u0000\u001b[0m\u202e\uffff"


def save(report, name="report.json"):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text(json.dumps(report))
    return name


def valid(report):
    schema = SCHEMAS[report["report"] + "-report.schema.json"]
    jsonschema.validate(report, schema, resolver=jsonschema.RefResolver("", schema, store=SCHEMAS))
    return report


def accuracy(**environment):
    """The first release's report, which has three findings."""
    report = json.loads((DATA / "released" / "accuracy-report-1.json").read_text())
    report["environment"].update(environment)
    return report


def passing(**environment):
    report = accuracy(**environment)
    report["findings"] = []
    for counts in (report["summary"], *report["summary"]["by_op"].values(), *report["accuracy"]):
        counts.update(passed=counts["passed"] + counts["failed"], failed=0)
    for row in report["accuracy"]:
        row["score"] = {"worst": 1.5, "median": 0.5}
    return report


def entry(index, name, backend):
    case = {"op": "fft_c2c", "shape": [8 + index]}
    return {"index": index, "name": name, "case": case, "backend": backend, "algorithm": "default"}


def timed(index, name, backend, seconds):
    return entry(index, name, backend) | {
        "status": "timed",
        "seconds": {"median": seconds, "low": 0.99 * seconds, "high": 1.01 * seconds},
        "samples": [[seconds * (1 + step / 200) for step in range(-2, 3)]] * 2,
        "iterations": 7,
        "stable": True,
        "flops_per_second": 1e6 / seconds,
        "score": 0.5 + index / 4,
        "relative_l2": (2 + index) / 1e7,
    }


def failed(index, name, backend, message="y[0] is 1, not 2"):
    outcome = {"status": "failed", "kind": "wrong_result", "message": message, "replay": "kerncheck replay case"}
    return entry(index, name, backend) | outcome


def compared(index, name, verdict, ratio):
    return entry(index, name, "new") | {
        "against": "old",
        "verdict": verdict,
        "regression": verdict == "slower",
        "ratio": {"estimate": ratio, "low": ratio - 0.02, "high": ratio + 0.02},
        "seconds": 1e-3 * ratio,
        "against_seconds": 1e-3,
    }


def verdict_counts(comparisons):
    verdicts = [row["verdict"] for row in comparisons]
    counts = {verdict: verdicts.count(verdict) for verdict in ("faster", "slower", "same", "too_noisy")}
    return counts | {"regressions": counts["slower"]}


def performance(results, comparisons=(), **environment):
    names = list(dict.fromkeys(row["backend"] for row in results))
    statuses = [row["status"] for row in results]
    same = {"backend_env": [], "device": "", "versions": {}}
    return {
        "schema": 1,
        "report": "performance",
        "complete": True,
        "environment": accuracy(backend=names[0], backend_env=[], where="", **environment)["environment"],
        "settings": {"cache": "warm", "threshold": 0.05, "precision": 0.01, "time_limit": 1},
        "backends": [{"backend": name, "backend_name": name, "against": name == "old", **same} for name in names],
        "summary": {status: statuses.count(status) for status in ("timed", "failed", "known", "unsupported")}
        | verdict_counts(comparisons),
        "results": results,
        "comparisons": list(comparisons),
    }


def gate(name="c"):
    """One case of each fate."""
    ratios = {"a": ("same", 1.0), "b": ("too_noisy", 1.03), name: ("slower", 1.5)}
    results, comparisons = [], []
    for index, (case, (verdict, ratio)) in enumerate(ratios.items()):
        results += [timed(index, case, "new", 1e-3 * ratio), timed(index, case, "old", 1e-3)]
        comparisons.append(compared(index, case, verdict, ratio))
    results += [failed(3, "d", "new", name), entry(3, "d", "old") | {"status": "unsupported"}]
    return valid(performance(results, comparisons, label=name))


def comparison(comparisons=(), changes=(), **environment):
    summary = verdict_counts(comparisons) | {"compared": len(comparisons) + len(changes)}
    summary["regressions"] += sum(row["regression"] for row in changes)
    return valid(
        {
            "schema": 1,
            "report": "comparison",
            "of": "performance" if comparisons else "accuracy",
            "environment": accuracy(**environment)["environment"],
            "old_environment": accuracy()["environment"],
            "warnings": [environment.get("label", "the devices differ")],
            "summary": summary,
            "comparisons": list(comparisons),
            "changes": list(changes),
        }
    )


def change(kind, subject):
    regression = kind == "new_finding"
    return {"change": kind, "regression": regression, "subject": subject, "message": subject, "replay": subject}


def hostile_reports():
    """One of each kind, with HOSTILE wherever a user or a kernel chooses the text."""
    report = accuracy(label=HOSTILE, backend=HOSTILE, device=HOSTILE, git_commit=HOSTILE, suite=HOSTILE)
    report["findings"][0].update(message=HOSTILE, needs=[HOSTILE], backend_output=HOSTILE, replay=HOSTILE)
    report["accuracy"][0]["algorithm"] = HOSTILE
    changes = comparison(changes=[change("new_finding", HOSTILE)], label=HOSTILE)
    return {"accuracy": valid(report), "performance": gate(HOSTILE), "comparison": changes}
