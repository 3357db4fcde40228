"""What a function of each op family is offered beyond its keys. A family with no entry has just those."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, ClassVar, NamedTuple

from kerncheck._case import Case, low_padding, transform_lengths, written_axes


class Setting(NamedTuple):
    value: Callable[[Case], Any]
    # Terms of the domain.
    varies: str = ""


class Family:
    settings: ClassVar[dict[str, Setting]] = {}
    # Unless the function or `where` speaks of the rank.
    rank: int | None = None
    suites: tuple[str, ...] = ()

    def terms(self, op: str, sources: Collection[str], where: str) -> Iterator[str]:
        """What keeps cases away that the function could not tell from others."""
        yield from ()

    def suite_options(self, domain: str, device: str | None) -> dict[str, str]:
        return {}


class _Convolution(Family):
    settings: ClassVar = {
        "padding": Setting(low_padding, "symmetric_padding=true"),
        "padding_pairs": Setting(lambda case: tuple(map(tuple, case["padding"])), "padding=any"),
        "rank": Setting(lambda case: len(case["stride"]), "rank=any"),
    }
    rank = 2
    suites = ("resnet50", "mobilenet_v2", "whisper", "unet3d", "complex_mri")

    def terms(self, op: str, sources: Collection[str], where: str) -> Iterator[str]:
        crops = re.search(r"\bpadding\s*(=\s*any|<\s*0|[^,]*-)", where)
        if {"padding", "padding_pairs"} & set(sources) and not crops:
            yield "padding>=0"

    def suite_options(self, domain: str, device: str | None) -> dict[str, str]:
        layout = {"--layout": "channels_last" if "channels_last" in domain else "channels_first"}
        return {**layout, "--batch": "1"} if device == "cpu" else layout


class _Fft(Family):
    settings: ClassVar = {
        "axes": Setting(written_axes, "rank=any, batched=any, last_axes=any"),
        "axis": Setting(lambda case: written_axes(case)[0], "rank=any, axis_count=1, last_axes=any"),
        "lengths": Setting(transform_lengths),
        "n": Setting(lambda case: transform_lengths(case)[-1]),
        "rank": Setting(lambda case: len(case["shape"]), "rank=any"),
    }
    rank = 1
    suites = ("fft",)

    def terms(self, op: str, sources: Collection[str], where: str) -> Iterator[str]:
        # Nothing else would tell the function whether the signal's length is odd.
        knows_length = {"n", "lengths", "shape", "case", "y"} & set(sources)
        if op == "fft_c2r" and not knows_length and not re.search(r"\blength\s*(=|%)", where):
            yield "length%2=0"


def family_named(name: str) -> Family:
    return {"conv": _Convolution, "fft": _Fft}.get(name, Family)()
