"""public_names.txt pins the names that the docs show, and no others."""

from tests.stored_formats.public_names import offered, pinned, shown, shown_but_missing

RENEW = "run `python -m tests.stored_formats.public_names`"


def _flat(names):
    return {(name, part) for name, parts in names.items() for part in ("", *parts)}


def test_each_pinned_name_argument_and_flag_exists():
    today = {name: parts for name in pinned() if (parts := offered(name)) is not None}
    assert _flat(pinned()) - _flat(today) == set(), "these were promised"


def test_each_name_that_the_docs_import_or_spell_out_exists():
    assert shown_but_missing() == []


def test_what_the_docs_show_is_pinned_and_nothing_else():
    in_docs, in_file = _flat(shown()), _flat(pinned())
    assert in_docs - in_file == set(), f"these are shown and not pinned: {RENEW}"
    assert in_file - in_docs == set(), f"these are pinned and no longer shown: show them again, or {RENEW}"
