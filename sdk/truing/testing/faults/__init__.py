"""Seeded faults between a reconciler and its servers. See docs/faults.md."""

from truing.testing.faults.injector import Fault
from truing.testing.faults.killing import kill_at_each_write
from truing.testing.faults.proxies import Faults

__all__ = ["Fault", "Faults", "kill_at_each_write"]
