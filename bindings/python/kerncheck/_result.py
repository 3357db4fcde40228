"""What kerncheck.check and kerncheck.bench return."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Finding:
    """One fault, on the smallest case that shows it."""

    kind: str
    message: str
    case: dict[str, Any]
    needs: list[str]
    replay: str


@dataclass(frozen=True, repr=False)
class _Printed:
    passed: bool
    text: str
    report: dict[str, Any]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text


class Result(_Printed):
    """True if all that was asked for was judged and held. It prints as the command does."""

    @property
    def findings(self) -> list[Finding]:
        return [
            Finding(found["kind"], found["message"], found["case"], found["needs"], found["replay"])
            for found in self.report["findings"]
        ]

    @property
    def claim(self) -> dict[str, Any]:
        """The report's: what was judged, and what was left out."""
        return dict(self.report["claim"])

    @property
    def shortfalls(self) -> list[str]:
        """What was asked for and not judged."""
        return list(self.report["shortfalls"])


class BenchResult(_Printed):
    """True if cases were timed, and none was wrong, a regression or too noisy to tell. It prints as `bench` does."""

    @property
    def results(self) -> list[dict[str, Any]]:
        """The report's: one for each case and backend."""
        return list(self.report["results"])

    @property
    def comparisons(self) -> list[dict[str, Any]]:
        """The report's: one for each case that was timed on both sides."""
        return list(self.report["comparisons"])
