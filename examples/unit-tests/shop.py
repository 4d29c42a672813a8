"""The component under test."""

import pulumi

from pulumi_truing import Topic


class Shop(pulumi.ComponentResource):
    def __init__(self, name: str, partitions: int, opts: pulumi.ResourceOptions | None = None):
        super().__init__("acme:index:Shop", name, None, opts)
        self.orders = Topic(
            f"{name}-orders", pulumi.ResourceOptions(parent=self), cluster_ref="main", partitions=partitions
        )
