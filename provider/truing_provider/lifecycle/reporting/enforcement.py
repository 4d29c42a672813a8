"""What a change will do on brokers that enforce it: the messages that expire, and who loses access."""

import time

import attrs

from truing.brokers import EnforcingClient
from truing.brokers.permissions import acls_of, lost_access
from truing.brokers.planning import typed_config
from truing.errors import TruingError
from truing.kinds.changes import Change, Risk
from truing.kinds.unknown import holds_unknown
from truing_provider.lifecycle.brokers.support import effective_spec
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.reporting.findings import Impact, Unread

_BY_AGE = {("config", "retentionMs"), ("config", "cleanupPolicy")}
_BY_SIZE = ("config", "retentionBytes")


async def of_changes(client: EnforcingClient, declared: Declaration, changes: list[Change], impact: Impact) -> Impact:
    """Adds to `impact`. A count or a name would tell of a secret value, so for those there is none."""
    if any(change.replaces for change in changes):
        return impact
    losing = {change.path for change in changes if change.risk is Risk.DATA_LOSS}
    if _BY_SIZE in losing:
        impact = _noting(impact, "Offsets do not tell how many messages the smaller retention_bytes drops.")
    if losing & _BY_AGE:
        try:
            if any(map(declared.is_secret, _BY_AGE)):
                raise TruingError("the retention is secret")
            impact = await _with_expiry(client, declared, impact)
        except TruingError as error:
            impact = _noting(impact, declared.scrub(f"The messages that expire could not be counted: {error}"))
    if edit := next((change for change in changes if change.path == ("acls",)), None):
        try:
            if declared.is_secret(edit.path):
                raise TruingError("the ACLs are secret")
            acls = await client.acls(declared.name)
            losses = lost_access(acls.own | acls.shared, acls_of(edit.new or ()) | acls.shared)
            impact = attrs.evolve(impact, losing_access=tuple(losses))
        except TruingError as error:
            impact = _noting(impact, declared.scrub(f"Who loses access could not be told: {error}"))
    return impact


async def with_active_groups(client: EnforcingClient, declared: Declaration, impact: Impact) -> Impact:
    try:
        return attrs.evolve(impact, active_groups=tuple(declared.scrub(await client.active_groups(declared.name))))
    except TruingError as error:
        return _noting(impact, declared.scrub(f"Which consumer groups are active could not be read: {error}"))


async def _with_expiry(client: EnforcingClient, declared: Declaration, impact: Impact) -> Impact:
    state = await client.describe(declared.name)
    given = effective_spec(declared).get("config", {})
    config = typed_config(state.inherited if state else {}, client.capabilities) | given
    retention, policy = config.get("retentionMs"), config.get("cleanupPolicy")
    if retention is None or policy is None or holds_unknown([retention, policy]):
        raise TruingError("the retention that will apply is not known")
    if retention < 0 or "delete" not in policy:
        return impact
    expiry = await client.older_than(declared.name, time.time_ns() // 1_000_000 - retention)
    unread = tuple(Unread(group=declared.scrub(group), messages=count) for group, count in expiry.unread.items())
    return attrs.evolve(impact, expiring=expiry.messages, unread=unread)


def _noting(impact: Impact, unchecked: str) -> Impact:
    return attrs.evolve(impact, unchecked=(*impact.unchecked, unchecked))
