"""Policy packs for topics and users, which Pulumi's `--policy-pack` runs.

Every rule takes a `level` (mandatory, advisory or disabled), the patterns of the `stacks` that it is for as
`project/stack`, and the patterns of the names that are `exempt`. A config file names a rule as in `topic-names`, and
its settings in camelCase.

A pack cannot ask the brokers. So a topic that leaves a bounded value to its cluster breaks the rule, unless
`cluster_default` says what that value is.
"""

from pulumi_truing.policy._pack import CustomRule, Rule, rule
from pulumi_truing.policy._serving import serve
from pulumi_truing.policy._standard import (
    InSyncReplicas,
    NoStandingDataLoss,
    NoWildcardGrants,
    Partitions,
    Prefixes,
    Replicas,
    Retention,
    TopicNames,
    UserNames,
)
from pulumi_truing.policy._subjects import Acl, Resource, Topic, User

__all__ = [
    "Acl",
    "CustomRule",
    "InSyncReplicas",
    "NoStandingDataLoss",
    "NoWildcardGrants",
    "Partitions",
    "Prefixes",
    "Replicas",
    "Resource",
    "Retention",
    "Rule",
    "Topic",
    "TopicNames",
    "User",
    "UserNames",
    "rule",
    "serve",
]
