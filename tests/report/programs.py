"""Two versions of a program, between which there is a change of every kind."""

OTHER_PROVIDER = """
from pulumi import dynamic

class Databases(dynamic.ResourceProvider):
    def create(self, props):
        return dynamic.CreateResult("id", props)

    def read(self, id_, props):
        return dynamic.ReadResult("", {}) if props.get("vanishes") else dynamic.ReadResult(id_, props)

class Database(dynamic.Resource, module="acme", name="Database"):
    def __init__(self, name, opts=None, **props):
        super().__init__(Databases(), name, props, opts)

DAY = 86_400_000
CLUSTER = {"name": "main", "namespace": "default"}

def topic(name, opts=None, /, **inputs):
    return Topic(name, opts, **{"namespace": NS, "cluster_ref": CLUSTER, "wait": False} | inputs)
"""

BEFORE = """
topic("orders", partitions=6)
topic("payments", partitions=4)
topic("ledger", partitions=6)
topic("clicks")
topic("typo")
topic("settings-only")
topic("untouched")
topic("old-name", name="renamed")
topic("aliased", name="first-name", allow_data_loss=True)
topic("rebuilt", partitions=6, allow_data_loss=True)
topic("forced")
topic("retained", ResourceOptions(retain_on_delete=True))
topic("signed", annotations={"key": Output.secret("hush-one")})
BrokerTopic("audit", brokers=BROKERS)
BrokerTopic("archive", brokers=BROKERS, delete_on_remove=False)
WatchRule("mirror", namespace=NS, wait=False, git_target_ref="git", rules=[{"resources": ["rivventopics"]}])
Database("users", size=1, password=Output.secret("hush-one"), token=Output.secret("hush"), tags={"a": "b"})
Database("cache", ResourceOptions(replace_on_changes=["size"]), size=1)
Database("legacy", vanishes=True)
Database("kept", ResourceOptions(retain_on_delete=True))
"""

AFTER = """
topic("orders", partitions=6, config={"retention_ms": DAY})
topic("payments", partitions=6)
topic("ledger", partitions=3)
topic("clicks", labels={"team": "web"})
topic("typo", partitions=0)
topic("settings-only", allow_data_loss=True)
topic("untouched")
topic("new-name", name="renamed")
topic("realiased", ResourceOptions(aliases=[pulumi.Alias(name="aliased")]), name="second-name", allow_data_loss=True)
topic("rebuilt", partitions=2, allow_data_loss=True)
topic("forced")
topic("signed", annotations={"key": Output.secret("hush-two")})
WatchRule("mirror", namespace=NS, wait=False, git_target_ref="git", rules=[{"resources": ["secrets"]}])
Database("users", size=2, password=Output.secret("hush-two"), token=Output.secret("hush"), tags={"a": "b"})
cache = Database("cache", ResourceOptions(replace_on_changes=["size"]), size=2)
Database("reports", source=cache.id, physical_name="reports-3fa9c1e", group=None)
topic("refunds", partitions=12, config={"segment_bytes": 2**31}, annotations={"cache": cache.id})
pulumi.ComponentResource("acme:index:Group", "group")
"""
