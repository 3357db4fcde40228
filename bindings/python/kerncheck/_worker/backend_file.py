"""A backend's file, and its five calls."""

import importlib.machinery
import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from kerncheck._worker.errors import UsageError

# For each call: what it must take, and what it gets as well if it names it.
_PARAMETERS = {
    "describe": ((), ()),
    "supports": (("case",), ("algorithm",)),
    "prepare": (("case", "tensors"), ("algorithm",)),
    "run": (("case", "tensors"), ("plan", "algorithm")),
    "release": (("plan",), ()),
}


class BackendFile:
    def __init__(self, path: Path) -> None:
        module = _import_file(path)
        if not callable(getattr(module, "run", None)):
            raise UsageError("it defines no function run(case, tensors)")
        self._calls = {
            name: (function, _extras_named_by(name, function))
            for name in _PARAMETERS
            if callable(function := getattr(module, name, None))
        }

    def defines(self, name: str) -> bool:
        return name in self._calls

    def call(self, name: str, *arguments: Any, **extras: Any) -> Any:
        """None if the file leaves that call out."""
        if name not in self._calls:
            return None
        function, named = self._calls[name]
        return function(*arguments, **{key: extras[key] for key in named})


def _import_file(path: Path) -> ModuleType:
    # As for a script, its neighbours can be imported. It keeps its own name only if that hides no other module.
    name = path.stem
    if not name.isidentifier() or name in sys.modules or importlib.util.find_spec(name) is not None:
        name = "kerncheck_backend"
        sys.path.append(str(path.parent))
    else:
        sys.path.insert(0, str(path.parent))
    loader = _UncachedLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


class _UncachedLoader(importlib.machinery.SourceFileLoader):
    """Cached bytecode would miss an edit of one character made within a second of the last."""

    def path_stats(self, path: str) -> dict[str, Any]:
        raise OSError(path)


def _extras_named_by(name: str, function: Callable[..., Any]) -> list[str]:
    required, optional = _PARAMETERS[name]
    try:
        signature = inspect.signature(function)
    except ValueError:
        return []
    named = [key for key in optional if key in signature.parameters]
    try:
        signature.bind(*required, **dict.fromkeys(named))
    except TypeError as error:
        also = f", and may also name {' and '.join(optional)}" if optional else ""
        raise UsageError(f"its {name}{signature} must take ({', '.join(required)}){also}") from error
    return named
