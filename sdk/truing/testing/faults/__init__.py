"""Seeded faults between a reconciler and its servers.

Give the code under test the proxies' addresses, and let the test itself go straight to the servers. Brokers with TLS
cannot be proxied, and neither can `exec`, `attach` or `port-forward`.

A seed fixes which fault meets the nth request of each method and path, but not the timing. A client that works in
sequence replays exactly, and an operator may need several runs.
"""

from truing.testing.faults.injector import Fault
from truing.testing.faults.killing import kill_at_each_write
from truing.testing.faults.proxies import Faults

__all__ = ["Fault", "Faults", "kill_at_each_write"]
