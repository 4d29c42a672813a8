"""Two topics in Kubernetes, and a watch rule that mirrors them into the Git repository that `git_url` names."""

import pulumi

from pulumi_truing import GitBranch, GitProvider, GitTarget, KubeProvider, Topic, WatchRule

orders = Topic("orders", cluster_ref="main", partitions=12)
customers = Topic("customers", cluster_ref="main", config={"cleanup_policy": "compact"})

repository = GitProvider(
    "repository",
    url=pulumi.Config().require("git_url"),
    allowed_git_branches=[{"consumer_namespaces": {"from_": "Same"}, "branch_patterns": ["main"]}],
)
branch = GitBranch("main", git_provider_ref=repository, branch="main")
here = KubeProvider("here", in_cluster={})
target = GitTarget("live", git_branch_ref=branch, kube_provider_ref=here, path="live")

WatchRule(
    "topics",
    git_target_ref=target,
    rules=[{"api_groups": ["rivven.hupe1980.github.io"], "resources": ["rivventopics"]}],
    opts=pulumi.ResourceOptions(depends_on=[orders, customers]),
)

pulumi.export("orders_partitions", orders.status.apply(lambda status: status and status.current_partitions))
