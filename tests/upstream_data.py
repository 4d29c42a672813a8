"""Finds upstream's CRDs, examples and frames, which are kept beside the checkout and not in it."""

from pathlib import Path

import pytest

_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def upstream(relative):
    path = _DATA / relative
    if not path.exists():
        pytest.skip(f"upstream's {relative} is not in ../shared/data")
    return path
