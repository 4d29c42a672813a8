import ast
import functools
import re

import pytest

from codegen.files import PAGE_NOTICE
from tests.docs_code import ROOT

PAGES = sorted(str(page.relative_to(ROOT)) for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])


def _anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_every_link_within_the_project_leads_somewhere(name):
    page = ROOT / name
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in _anchors(target), link


@functools.cache
def _texts_in_source():
    """Every string of the product, with those that are written in several pieces joined."""
    files = [path for folder in ("cli", "controllers", "provider", "sdk") for path in (ROOT / folder).rglob("*.py")]
    nodes = (node for path in files for node in ast.walk(ast.parse(path.read_text())))
    return "\n".join(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))


def _first_column(page):
    cells = re.findall(r"^\| (`.*?`) \|", (ROOT / page).read_text(), re.MULTILINE)
    return {text for cell in cells for text in re.findall("`(.*?)`", cell)}


def test_the_product_says_each_error_that_the_manual_explains():
    errors = _first_column("docs/reference/errors.md")
    assert len(errors) > 40
    assert {each for each in errors if each not in _texts_in_source()} == set()


def test_the_table_of_variables_has_each_of_ours():
    listed = {name for name in _first_column("docs/reference/environment.md") if name.startswith("TRUING_")}
    assert listed == set(re.findall(r"\bTRUING_[A-Z_]*[A-Z]\b", _texts_in_source()))


def test_the_readme_leads_to_every_written_page():
    written = {name for name in PAGES[1:] if not (ROOT / name).read_text().startswith(PAGE_NOTICE)}
    assert written - set(re.findall(r"\]\((docs/[^)#]+)", (ROOT / "README.md").read_text())) == set()
