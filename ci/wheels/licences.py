"""Gives a wheel the licences of all that it holds: their texts, a table of contents, and the metadata."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

GCC_RUNTIME = "GPL-3.0-or-later WITH GCC-exception-3.1"
# The SPDX terms of each library that auditwheel may bundle. Any other stops the build, until its terms have been read.
BUNDLED = {
    "libbenchmark": "Apache-2.0",
    "libbz2": "bzip2-1.0.6",
    "libcsv": "LGPL-2.1-or-later",
    "libdnnl": "Apache-2.0 AND BSD-3-Clause",
    "libdw": "LGPL-3.0-or-later",
    "libelf": "LGPL-3.0-or-later",
    "libfftw3": "GPL-2.0-or-later",
    "libfftw3_omp": "GPL-2.0-or-later",
    "libfftw3f": "GPL-2.0-or-later",
    "libfftw3f_omp": "GPL-2.0-or-later",
    "libfmt": "MIT",
    "libgfortran": GCC_RUNTIME,
    "libgomp": GCC_RUNTIME,
    "liblzma": "LicenseRef-Public-Domain",
    "libopenblasp": "BSD-2-Clause AND BSD-3-Clause",
    "libOpenCL": "BSD-2-Clause",
    "libpcre2": "BSD-3-Clause",
    "libquadmath": "LGPL-2.1-or-later",
    "libwx_baseu": "LGPL-2.0-or-later WITH WxWindows-exception-3.1",
}
# Headers, static libraries and scripts, each by one of its files.
COMPILED_INTO_ALL = {
    "/usr/include/absl/container/inlined_vector.h": "Apache-2.0",
    "/usr/include/boost/version.hpp": "BSL-1.0",
    "/usr/include/dlpack/dlpack.h": "Apache-2.0",
    "/usr/include/fp16.h": "MIT",
    "/usr/include/nlohmann/json.hpp": "MIT",
}
COMPILED_INTO_THE_COMMAND = COMPILED_INTO_ALL | {
    "/usr/include/CLI/CLI.hpp": "BSD-3-Clause",
    "/usr/include/rapidcheck.h": "BSD-2-Clause",
    "/usr/share/javascript/chart.js/chart.min.js": "MIT",
}
# Debian's copyright files quote a licence whole, but for these. Version 3 of the LGPL is a supplement to the GPL.
COMMON_TEXTS = {
    "Apache-2.0": ["Apache-2.0"],
    "GPL-2.0-or-later": ["GPL-2"],
    "GPL-3.0-or-later": ["GPL-3"],
    "LGPL-2.0-or-later": ["LGPL-2"],
    "LGPL-2.1-or-later": ["LGPL-2.1"],
    "LGPL-3.0-or-later": ["LGPL-3", "GPL-3"],
}

CONTENTS = """\
# What this wheel holds

kerncheck's own code is under the MIT licence, in LICENSE. The rest was taken from the Debian packages below. The
notices of each are in debian/, and the licences that those only name are in common-licenses/.

`apt-get source PACKAGE=VERSION` gives a package's source. Whoever passes this wheel on must offer the source of those
under the GPL or the LGPL with it. Each of them is a shared library, which you may replace by a build of your own.
The libraries' code is unchanged. Their names, search paths and symbol versions were edited to suit the wheel.

| Part | Source package | Version | Terms |
|---|---|---|---|
"""


def dpkg_query(*arguments: str) -> str:
    return subprocess.run(["dpkg-query", *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def bundled_terms(library: Path) -> tuple[str, str]:
    """A pattern for the file that auditwheel copied, and its terms."""
    original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    stem = re.split(r"[-.]", original)[0]
    if stem not in BUNDLED:
        sys.exit(f"{original} would be bundled, but its terms are unknown; add {stem} to BUNDLED in {__file__}")
    return f"*/{original}", BUNDLED[stem]


def add_licences(dist_info: Path, libraries: list[Path], compiled_in: dict[str, str]) -> None:
    folder = dist_info / "licenses"
    for name in ("debian", "common-licenses"):
        (folder / name).mkdir()
    parts = {library.name: bundled_terms(library) for library in libraries}
    parts |= {f"{file.split('/', 3)[3]}, built in": (file, terms) for file, terms in compiled_in.items()}
    contents, licences = CONTENTS, {"MIT"}
    for part, (file, terms) in parts.items():
        package = dpkg_query("--search", file).partition(": ")[0]
        source, version = dpkg_query("--show", "--showformat=${source:Package} ${source:Version}", package).split()
        notices = Path("/usr/share/doc", package.partition(":")[0], "copyright")
        shutil.copyfile(notices, folder / "debian" / f"{source}.copyright")
        for text in (text for word in terms.split() for text in COMMON_TEXTS.get(word, [])):
            shutil.copyfile(Path("/usr/share/common-licenses", text), folder / "common-licenses" / text)
        contents += f"| {part} | {source} | {version} | {terms} |\n"
        licences.update(terms.split(" AND "))
    (folder / "CONTENTS.md").write_text(contents)

    files = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    expression = " AND ".join(sorted(licences))
    fields = f"License-Expression: {expression}\n" + "".join(f"License-File: {file}\n" for file in files)
    metadata = dist_info / "METADATA"
    replaced, count = re.subn(r"(?m)(^License-(Expression|File): .*\n)+", fields, metadata.read_text())
    assert count == 1
    metadata.write_text(replaced)
