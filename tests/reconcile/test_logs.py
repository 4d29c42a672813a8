"""Text logs. JSON ones are tested on a running program, in test_operator.py."""

import logging

from truing.reconcile import configure_logging


def test_a_text_record_is_one_line_with_its_fields_whatever_the_message_holds(capsys, monkeypatch):
    root = logging.RootLogger(logging.WARNING)
    monkeypatch.setattr(logging, "root", root)
    configure_logging("text")
    root.debug("hidden")
    root.info("a\nforged \x1b[31mline", extra={"object": "shop/orders"})
    (line,) = capsys.readouterr().err.splitlines()
    assert line.partition(" ")[2] == r"INFO a\nforged \x1b[31mline object=shop/orders"
