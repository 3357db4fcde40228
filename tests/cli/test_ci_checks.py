"""The checks that CI makes of the source's structure."""

import subprocess
from pathlib import Path

import pytest
from conftest import ROOT


def script(name, *arguments):
    return subprocess.run([ROOT / "ci" / name, *arguments], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("file", "included", "complaint"),
    [
        ("ops/conv/a.cpp", '"core/dims.hpp"', ""),
        ("ops/a.hpp", '"ops/conv/b.hpp"', ""),
        ("core/a.hpp", "<fmt/format.h>", ""),
        ("core/a.hpp", '"ops/case.hpp"', "core/a.hpp:1: core/ may not include ops/case.hpp\n"),
        ("gpu/a.cu", "<properties/campaign.hpp>", "gpu/a.cu:1: gpu/ may not include properties/campaign.hpp\n"),
        ("cli/a.cpp", '"tests/unit/a.hpp"', "cli/a.cpp:1: cli/ may not include tests/unit/a.hpp\n"),
        ("core/a.cpp", '"../ops/case.hpp"', "core/a.cpp:1: ../ops/case.hpp must be spelled from the top folder\n"),
        ("misc/a.cpp", "<vector>", "misc/a.cpp:1: misc is not in the table of folders\n"),
    ],
)
def test_a_folder_includes_only_from_those_above_it(file, included, complaint):
    subprocess.run(["git", "init", "-q"], check=True)
    Path("docs").symlink_to(ROOT / "docs")
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text(f"#include {included}\n")
    done = script("include-order", Path.cwd())
    assert (done.returncode, done.stderr) == (1 if complaint else 0, complaint)


def test_a_file_that_leans_on_the_includes_of_another_is_named():
    use = "const char* version = KERNCHECK_VERSION;\nkerncheck::Interrupted stop;\n"
    Path("whole.hpp").write_text('#include "core/interrupt.hpp"\n' + use)
    Path("leaning.hpp").write_text(use)
    assert script("compile-alone", Path("whole.hpp").resolve()).returncode == 0
    done = script("compile-alone", Path("leaning.hpp").resolve(), Path("whole.hpp").resolve())
    assert done.returncode != 0
    assert "leaning.hpp:2" in done.stdout
