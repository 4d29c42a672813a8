"""Takes the fenced code out of a page, or an example out of its file, so that a test can run it."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)^\1```$", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert found, f"{page} has no {language} block"
    return [textwrap.dedent(code) if indent else code for indent, code in found]


def example_code(name):
    return (ROOT / "examples" / name).read_text()
