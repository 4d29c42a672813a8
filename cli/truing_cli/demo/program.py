"""The demo's Pulumi program, and the edits that are made to it. Its lines fit a terminal of 80 columns."""

FIRST = """\
import os

import pulumi
from pulumi_truing import BrokerTopic, Topic
from pulumi_truing import GitBranch, GitProvider, GitTarget
from pulumi_truing import KubeProvider, WatchRule

DAY = 86_400_000

# Straight on the brokers.
audit = BrokerTopic("audit", brokers=os.environ["TRUING_BROKERS"].split(","))

# RivvenTopic objects, which the operator keeps true.
orders = Topic("orders", cluster_ref="main", partitions=3)
clicks = Topic("clicks", cluster_ref="main")
customers = Topic(
    "customers",
    cluster_ref="main",
    config={"cleanup_policy": "compact"},
)

# A rule that mirrors those objects into Git.
grant = {"consumer_namespaces": {"from_": "Same"}, "branch_patterns": ["main"]}
repository = GitProvider(
    "repository", url=os.environ["GIT_URL"], allowed_git_branches=[grant]
)
branch = GitBranch("main", git_provider_ref=repository, branch="main")
target = GitTarget(
    "live",
    git_branch_ref=branch,
    kube_provider_ref=KubeProvider("here", in_cluster={}),
    path="live",
    commit={"window": {"idle_timeout": "1s"}},
)
group = "rivven.hupe1980.github.io"
WatchRule(
    "topics",
    git_target_ref=target,
    rules=[{"api_groups": [group], "resources": ["rivventopics"]}],
    opts=pulumi.ResourceOptions(depends_on=[orders, clicks, customers]),
)
"""
TOPICS = ("audit", "orders", "clicks", "customers")

EDITED = (
    FIRST.replace("partitions=3", "partitions=6")
    .replace('"clicks", cluster_ref="main"', '"clicks", cluster_ref="main", config={"retention_ms": DAY}')
    .replace('"compact"},', '"compact"},\n    labels={"team": "crm"},')
)
# What shows in Git once each of those edits is mirrored.
MIRRORED_EDITS = ("partitions: 6", "retentionMs: 86400000", "team: crm")

SHRUNK = EDITED.replace("partitions=6", "partitions=2")
