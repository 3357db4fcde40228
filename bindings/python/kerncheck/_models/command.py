"""Reads one model for the command, and writes its layers, or what went wrong, as JSON."""

import argparse
import dataclasses
import importlib.util
import json
import re
import sys
import traceback
from pathlib import Path

from kerncheck._models.layers import InputShape, LayerList, ModelError


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--input", action="append", default=[])
    parser.add_argument("--dim", action="append", default=[])
    parser.add_argument("--batch", type=int)
    parser.add_argument("format")
    parser.add_argument("source")
    options = parser.parse_args(arguments[1:])
    try:
        answer = dataclasses.asdict(_read(options))
    except ModelError as error:
        answer = {"error": str(error)}
    except Exception as error:  # noqa: BLE001  The user's own code runs here, and may raise anything.
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "-packages" not in frame.filename and "_models" not in frame.filename]
        where = f" (at {own[-1].filename}:{own[-1].lineno})" if own and Path(own[-1].filename).exists() else ""
        answer = {"error": f"{type(error).__name__}: {error}{where}"}
    Path(arguments[0]).write_text(json.dumps(answer, ensure_ascii=False), encoding="utf-8", errors="replace")


def _parse_input(text: str) -> InputShape:
    """`8x3x32`, `8,3,32`, `8x80:f16` or `image=8x3x32`."""
    found = re.fullmatch(r"(?:(.+)=)?[\[(]?(\d{1,12}(?: *[x,] *\d{1,12})*),?[\])]?(?::([\w.]+))?", text.strip())
    if found is None:
        raise ModelError(f'--input must be like 8x3x224x224, 8x80:f16 or image=8x3x64x64, not "{text}"')
    name, sizes, dtype = found.groups()
    return InputShape(name, [int(size) for size in re.findall(r"\d+", sizes)], dtype)


def _read(options: argparse.Namespace) -> LayerList:
    inputs = [_parse_input(text) for text in options.input]
    is_file = options.format == "onnx" or ":" not in options.source
    if is_file and not Path(options.source).exists():
        raise ModelError("no such file")
    if importlib.util.find_spec(options.format) is None:
        raise ModelError(
            f"reading it needs the Python package {options.format}, which {sys.executable} lacks; "
            "install it, or name another Python in KERNCHECK_PYTHON"
        )
    if options.format == "onnx":
        from kerncheck._models.onnx_layers import read_onnx

        return read_onnx(options.source, inputs, options.dim, options.batch)
    from kerncheck._models.torch_source import read_torch

    return read_torch(options.source, inputs)
