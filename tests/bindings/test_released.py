"""Programs that follow the manual of an earlier release, kept as they were then. test_julia.py has the one in Julia."""

import re
import subprocess
from pathlib import Path

import pytest
from installed_command import RELEASED, Command


@pytest.mark.parametrize(
    ("compiler", "source", "header"),
    [("cc", "conv1d.c", "released"), ("cc", "conv1d.c", "installed"), ("c++", "conv1d.cpp", "installed")],
)
def test_a_plugin_passes(command: Command, compiler: str, source: str, header: str) -> None:
    root = RELEASED if header == "released" else command.prefix
    options = ["-shared", "-fPIC", "-Wall", "-Werror", f"-I{root}/include"]
    subprocess.run([compiler, *options, RELEASED / source, "-o", "mine.so"], check=True)
    command.check("./mine.so").assert_passed(60)


@pytest.mark.parametrize(
    "backend", [f"worker:{RELEASED}/copy_worker.py", f"python:{RELEASED}/conv1d.py"], ids=["worker", "python"]
)
def test_a_script_passes(command: Command, backend: str) -> None:
    command.check(backend).assert_passed(60)


def test_every_field_and_number_of_the_c_header_is_where_it_was(command: Command) -> None:
    header = re.sub(r"/\*.*?\*/", "", (RELEASED / "include/kerncheck/plugin.h").read_text(), flags=re.S)
    facts = re.findall(r"(KERNCHECK_\w+) = \d", header)
    for struct, body in re.findall(r"struct (\w+) {(.*?)}", header, flags=re.S):
        for function, field in re.findall(r"\(\*(\w+)\).*;|(\w+)(?:\[\w+\])?;", body):
            facts += [f"offsetof({struct}, {function or field})", f"sizeof((({struct}*)0)->{function or field})"]
    assert {"KERNCHECK_FFT_C2R", "offsetof(kerncheck_call, stream)", "offsetof(kerncheck_reply, route)"} <= set(facts)
    prints = "".join(f'printf("{fact} %d\\n", (int){fact});' for fact in facts)
    Path("facts.c").write_text(f"#include <kerncheck/plugin.h>\n#include <stdio.h>\nint main(void) {{ {prints} }}\n")

    def printed(root: Path) -> list[str]:
        subprocess.run(["cc", f"-I{root}/include", "facts.c"], check=True)
        return subprocess.check_output("./a.out", text=True).splitlines()

    assert printed(command.prefix) == printed(RELEASED)
