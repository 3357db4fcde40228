"""The manual and the schemas, as an install has them."""

import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[2]


def test_every_page_is_installed_as_it_is(prefix: Path) -> None:
    """So each anchor holds there too, as tests/cli/test_manual.py has followed it in the sources."""
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]:
        assert (prefix / "share/doc/kerncheck" / page.relative_to(ROOT)).read_text() == page.read_text()


def test_every_link_leads_to_a_file_of_the_install(prefix: Path) -> None:
    targets = set()
    for page in prefix.rglob("*.md"):
        html = subprocess.check_output(["cmark-gfm", "--extension", "table", page], text=True)
        links = re.findall(r'<(?:a href|img src)="(?!\w+:)([^"#]+)', html)
        targets |= {(page.parent / unquote(link)).resolve() for link in links}
    assert targets
    assert [path for path in targets if not (path.exists() and path.is_relative_to(prefix.resolve()))] == []


def test_the_schemas_are_installed(prefix: Path) -> None:
    def schemas(folder: Path) -> dict[str, str]:
        return {path.name: path.read_text() for path in folder.glob("*.schema.json")}

    assert "accuracy-report.schema.json" in schemas(prefix / "share/kerncheck/schemas")
    assert schemas(prefix / "share/kerncheck/schemas") == schemas(ROOT / "reports/schemas")


def test_the_licence_of_each_library_of_headers_is_installed(prefix: Path) -> None:
    installed = {path.name.removeprefix("LICENSE.") for path in (prefix / "share/doc/kerncheck").glob("LICENSE.*")}
    assert {"libabsl-dev", "libcli11-dev", "librapidcheck-dev", "nlohmann-json3-dev", "Apache-2.0"} <= installed
