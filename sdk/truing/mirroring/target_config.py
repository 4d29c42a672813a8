"""Reads the parts of a GitTarget's spec that its CRD cannot check. Each function raises InvalidConfig."""

import functools

from truing.kinds import GitTarget
from truing.mirroring.errors import InvalidConfig
from truing.mirroring.messages import Messages
from truing.mirroring.placement import Placement

_messages = functools.lru_cache(maxsize=256)(Messages.parse)


def placement_of(target: GitTarget) -> Placement:
    return Placement(target.spec.placement.by_type, target.spec.placement.default)


def messages_of(target: GitTarget) -> Messages:
    message = target.spec.commit.message
    return _messages(target.metadata.name, message.live_template, message.reconcile_template)


def encrypts(target: GitTarget) -> bool:
    return target.spec.encryption is not None and target.spec.encryption.age.enabled


def key_secret_of(target: GitTarget) -> str | None:
    """The name of the Secret whose keys are recipients, if the target encrypts to any such."""
    if (spec := target.spec.encryption) is None or not spec.age.enabled:
        return None
    recipients = spec.age.recipients
    if not (recipients.extract_from_secret or recipients.generate_when_missing):
        if not recipients.public_keys:
            raise InvalidConfig("there is no age recipient: give publicKeys, or set extractFromSecret")
        return None
    if spec.secret_ref is None:
        raise InvalidConfig("extractFromSecret and generateWhenMissing need encryption.secretRef")
    return spec.secret_ref.name
