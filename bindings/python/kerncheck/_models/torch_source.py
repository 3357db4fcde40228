"""Finds the PyTorch module that a command line names, and its example inputs."""

import importlib
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from kerncheck._models.layers import InputShape, LayerList, ModelError
from kerncheck._models.torch_layers import trace
from kerncheck._worker.backend_file import _import_file

_SHORT_DTYPES = {"f": "float", "fp": "float", "bf": "bfloat", "c": "complex", "i": "int", "u": "uint"}


def read_torch(source: str, shapes: list[InputShape]) -> LayerList:
    model, examples = _load_saved(source) if source.endswith((".pt", ".pth", ".pt2")) else _load_named(source)
    if shapes:
        tensors = [(shape.name, _example_tensor(shape, model)) for shape in shapes]
        return trace(model, [x for name, x in tensors if not name], {name: x for name, x in tensors if name})
    if examples is None:
        raise ModelError("it needs example inputs: give --input SHAPE for each, or define example_inputs beside it")
    examples = examples() if callable(examples) else examples
    if isinstance(examples, Mapping):
        return trace(model, (), examples)
    return trace(model, examples if isinstance(examples, (tuple, list)) else (examples,), {})


def _load_saved(path: str) -> tuple[Any, Any]:
    try:
        if not path.endswith(".pt2"):
            return torch.jit.load(path, map_location="cpu"), None
        program = torch.export.load(path)
    except Exception as error:
        raise ModelError(
            "is neither TorchScript nor an exported program; weights alone give no layers, so name the module as "
            f"FILE.py:NAME ({str(error).splitlines()[0]})"
        ) from error
    module = program.module()
    if program.example_inputs is None:
        return module, None
    inputs, keywords = program.example_inputs
    return (lambda *given: module(*given, **keywords)) if keywords else module, inputs


def _load_named(source: str) -> tuple[Any, Any]:
    place, name = (source, "") if source.endswith(".py") or ":" not in source else source.rsplit(":", 1)
    # A script that parses its arguments must not see ours.
    sys.argv = [place]
    sys.path.append(str(Path.cwd()))
    if place.endswith(".py") and not Path(place).is_file():
        raise ModelError("no such file")
    namespace = _import_file(Path(place).resolve()) if Path(place).is_file() else importlib.import_module(place)
    name = name or _only_model_in(namespace)
    if not hasattr(namespace, name):
        raise ModelError(f"{place} defines no {name}")
    model, examples = getattr(namespace, name), getattr(namespace, "example_inputs", None)
    if not isinstance(model, torch.nn.Module) and callable(model) and _takes_no_arguments(model):
        model = model()
    if isinstance(model, tuple) and len(model) == 2:
        model, examples = model
    if inspect.isclass(model):
        raise ModelError(f"{name} needs arguments; name an instance, or a function that makes one")
    if not callable(model):
        raise ModelError(f"{name} is no module or function, and makes none")
    return model, examples


def _only_model_in(namespace: Any) -> str:
    members = vars(namespace)
    instances = [name for name, value in members.items() if isinstance(value, torch.nn.Module)]
    classes = [
        name
        for name, value in members.items()
        if inspect.isclass(value) and issubclass(value, torch.nn.Module) and value.__module__ == namespace.__name__
    ]
    names = ["model"] if "model" in members else instances or classes
    if len(names) != 1:
        raise ModelError(f"say which module to run, as FILE.py:NAME; it defines: {', '.join(names) or 'none'}")
    return names[0]


def _takes_no_arguments(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True


def _example_tensor(given: InputShape, model: Any) -> Any:
    parameter = next(model.parameters(), None) if isinstance(model, torch.nn.Module) else None
    dtype = parameter.dtype if parameter is not None else torch.float32
    if given.dtype is not None:
        name = given.dtype.lower().removeprefix("torch.")
        kind = name.rstrip("0123456789")
        dtype = getattr(torch, _SHORT_DTYPES.get(kind, kind) + name[len(kind) :], None)
        if not isinstance(dtype, torch.dtype):
            raise ModelError(f'--input: PyTorch has no dtype "{given.dtype}"')
    make = torch.randn if dtype.is_floating_point or dtype.is_complex else torch.zeros
    return make(given.shape, dtype=dtype, device=parameter.device if parameter is not None else None)
