"""Accounts with few rights."""

import secrets

from truing.kube import Client, Connection, Resource
from truing.testing.waiting import async_eventually

ROLES = Resource("rbac.authorization.k8s.io", "v1", "Role", "roles")
ROLE_BINDINGS = Resource(ROLES.group, "v1", "RoleBinding", "rolebindings")
REVIEWS = Resource("authorization.k8s.io", "v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", False)
GROUPS = ["rivven.hupe1980.github.io", "configbutler.ai"]


async def account(sandbox, namespace, verbs):
    """The kubeconfig of a user whose only right is a Role for our kinds in one namespace."""
    user = f"user-{secrets.token_hex(4)}"
    metadata = {"name": user, "namespace": namespace}
    async with Client(Connection.load(sandbox.kubeconfig)) as admin:
        await admin.create(
            ROLES, {"metadata": metadata, "rules": [{"apiGroups": GROUPS, "resources": ["*"], "verbs": verbs}]}
        )
        binding = {"roleRef": {"kind": "Role", "name": user}, "subjects": [{"kind": "User", "name": user}]}
        await admin.create(ROLE_BINDINGS, {"metadata": metadata, **binding})
    kubeconfig = str(sandbox.kubeconfig_for(user, namespace=namespace))
    question = {"group": GROUPS[0], "resource": "rivventopics", "verb": verbs[0], "namespace": namespace}
    async with Client(Connection.load(kubeconfig)) as client:

        async def is_allowed():
            return (await client.create(REVIEWS, {"spec": {"resourceAttributes": question}}))["status"]["allowed"]

        await async_eventually(is_allowed)
    return kubeconfig
