from tests.mirror.conftest import mirror, origin
from tests.reconcile.conftest import client, here, tap, widget_crd

__all__ = ["client", "here", "mirror", "origin", "tap", "widget_crd"]
