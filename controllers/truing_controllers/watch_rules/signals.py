"""Wakes the objects that depend on something in the operator's memory, whichever controller they belong to."""

from collections.abc import Hashable
from typing import Any

from truing.reconcile import Controller


class Signals:
    def __init__(self) -> None:
        self.controllers: list[Controller[Any]] = []

    def send(self, subject: Hashable) -> None:
        """To each object whose last run called `ctx.depends_on(subject)`."""
        for controller in self.controllers:
            controller.notify(subject)
