"""Takes the fenced code out of a page, so that a test can run it."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert found, f"{page} has no {language} block"
    return found
