"""public_names.txt pins the names that the docs show."""

from codegen.python_reference import public_names
from tests.stored_formats.public_names import offered, shown, shown_but_missing

RENEW = "run `python -m tests.stored_formats.public_names`"


def _flat(names):
    return {(name, part) for name, parts in names.items() for part in ("", *parts)}


def test_each_pinned_name_argument_and_flag_exists():
    today = {name: parts for name in public_names() if (parts := offered(name)) is not None}
    assert _flat(public_names()) - _flat(today) == set(), "these were promised"


def test_each_name_that_the_docs_import_or_spell_out_exists():
    assert shown_but_missing() == []


def test_what_the_docs_show_is_pinned():
    assert _flat(shown()) - _flat(public_names()) == set(), f"these are shown and not pinned: {RENEW}"
