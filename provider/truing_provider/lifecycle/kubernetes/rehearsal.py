"""Asks the cluster, without writing, whether it would store a declaration whole."""

from truing.errors import TruingError
from truing.kinds import WatchRule, resource_of
from truing.kinds.changes import Change
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem
from truing.kube import ApiError, Conflict, Forbidden, Invalid, Json, NotFound
from truing_provider.lifecycle.data_guard import Refused
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.kubernetes import applying
from truing_provider.lifecycle.kubernetes.cluster import Cluster
from truing_provider.lifecycle.kubernetes.ownership import mark_for
from truing_provider.lifecycle.kubernetes.served_schema import pruned
from truing_provider.lifecycle.run import Run


async def dropped_fields(cluster: Cluster, declared: Declaration) -> list[Problem]:
    """The fields that the cluster's CRD does not have. Raises if it is of the older watch-rule dialect."""
    resource, rules = declared.type.resource, resource_of(WatchRule)
    if resource.group == rules.group and await _is_older_dialect(cluster):
        raise Refused(
            f"the cluster serves the older dialect of {rules.api_version} (its WatchRule has targetRef in place of "
            "gitTargetRef), and would drop or misread these fields. Upgrade gitops-reverser and its CRDs, "
            "or install ours with `truing crds | kubectl apply --server-side -f -`"
        )
    message = f"is not in the cluster's {resource.kind} CRD, which would drop it; upgrade the CRD or remove the field"
    for recent in (False, True):
        schema = await cluster.spec_schema(resource, recent=recent)
        if not (dropped := list(pruned(schema, declared.spec)) if schema else []):
            break
    return [Problem(path, value, message) for path, value in dropped]


async def rehearse(
    run: Run,
    cluster: Cluster,
    declared: Declaration,
    live: Json | None,
    changes: list[Change],
    *,
    in_place_of: Json | None = None,
) -> None:
    """A server-side dry run. It raises for what the server refuses, but not for what this `up` may yet provide."""
    if holds_unknown(declared.inputs):
        return
    mark = mark_for(declared, "dry-run")
    try:
        if in_place_of:
            # An apply would be judged as an edit of the object that is to go. A create is admitted before it conflicts.
            manifest = applying.manifest(declared, mark, {})
            await cluster.client.create(declared.type.resource, manifest, dry_run=True)
        else:
            await applying.apply(cluster.client, declared, mark, live, changes, dry_run=True)
    except Conflict:
        pass  # it has changed, or is about to be replaced; the write itself looks again
    except NotFound as error:
        run.warn(declared, f"{missing(declared, error)}, unless this `up` creates it", once_for=declared.cluster)
    except (Invalid, Forbidden) as error:
        if isinstance(error, Forbidden) and lacks_rights(error):
            message = "this account may not write it, so it, and others like it, were not checked by a dry run"
            run.warn(declared, message, once_for=declared.cluster)
        else:
            raise TruingError(f"the API server would refuse it: {error.message}") from None


def missing(declared: Declaration, error: NotFound) -> str:
    if lacks_namespace(error):
        return f"the namespace {declared.namespace!r} does not exist"
    kind = declared.type.resource.kind
    return f"the cluster has no {kind} CRD (`truing crds | kubectl apply --server-side -f -` installs it)"


def lacks_namespace(error: NotFound) -> bool:
    return error.message.startswith("namespaces ")


def lacks_rights(error: ApiError) -> bool:
    """Tells the authorizer's 403 from that of a quota or an admission policy."""
    return " is forbidden: User " in error.message


async def _is_older_dialect(cluster: Cluster) -> bool:
    for recent in (False, True):
        schema = await cluster.spec_schema(resource_of(WatchRule), recent=recent)
        if schema is None or "targetRef" not in (fields := schema.get("properties", {})) or "gitTargetRef" in fields:
            return False
    return True
