"""What a model's reader hands to the command, which validates the cases and derives their gradients."""

from dataclasses import dataclass, field
from typing import Any

from kerncheck._case import Case
from kerncheck._command import tables


class ModelError(Exception):
    """The model cannot be read at all."""


class Inexpressible(Exception):
    """No case describes this layer."""


@dataclass
class InputShape:
    """The value of --input."""

    name: str | None
    shape: list[int]
    dtype: str | None


@dataclass
class LayerList:
    layers: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, case: Case, y_shape: list[int] | None, simplified: str | None = None) -> None:
        """`y_shape` is the framework's own, against which the command checks the case."""
        entry = {"name": name, "case": case, "y_shape": y_shape, "simplified": simplified}
        self.layers.append({key: value for key, value in entry.items() if value is not None})

    def leave_out(self, name: str, why: str) -> None:
        self.layers.append({"name": name, "left_out": why})


def dtype_name(name: str) -> str:
    """Ours, for NumPy's or PyTorch's."""
    name = name.removeprefix("torch.")
    for dtype, row in tables()["dtypes"].items():
        if row["python"] == name:
            return str(dtype)
    raise Inexpressible(f"kerncheck has no dtype for {name}")
