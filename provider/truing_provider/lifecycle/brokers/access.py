"""A BrokerTopic's way to its brokers."""

import contextlib
import os
from collections.abc import Iterable, Iterator

from truing.brokers import (
    Auth,
    AuthenticationFailed,
    BrokerAccess,
    BrokerUnreachable,
    InvalidAccess,
    Tls,
    capabilities_of,
)
from truing.brokers.access import normalised
from truing.errors import TruingError
from truing.kinds.defaults import effective
from truing.kinds.unknown import holds_unknown
from truing.kube import Json
from truing_provider.catalog.broker_topic import ACCESS_KEYS
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.run import Run

_OVERRIDES = {
    "auth": {"username": "TRUING_BROKER_USERNAME", "password": "TRUING_BROKER_PASSWORD"},
    "tls": {"ca": "TRUING_BROKER_CA", "cert": "TRUING_BROKER_CERT", "key": "TRUING_BROKER_KEY"},
}


class OtherCluster(TruingError):
    """The addresses lead to another cluster than the one that holds the topic."""


def can_connect(declared: Declaration) -> bool:
    return not holds_unknown([declared.inputs.get(key) for key in ("name", *ACCESS_KEYS)])


def declared_access(declared: Declaration) -> BrokerAccess:
    return _access(_effective_settings(declared))


def stored_access(declared: Declaration) -> BrokerAccess:
    """For refresh and delete, which see only state. The environment overrides the credentials in it."""
    settings = _effective_settings(declared)
    for group, variables in _OVERRIDES.items():
        if group in settings:
            fresh = {key: os.environ[variable] for key, variable in variables.items() if os.environ.get(variable)}
            settings[group] = settings[group] | fresh
    return _access(settings)


def _effective_settings(declared: Declaration) -> Json:
    # An omitted `tls` means no TLS, though an empty one means TLS with the system's authorities.
    settings = effective(declared.type.settings, declared.settings)
    return {key: value for key, value in settings.items() if key in declared.settings}


def places(declared: Declaration) -> list[tuple[str, str]]:
    """The topic on each of its brokers."""
    return [(address, declared.name) for address in normalised(declared.inputs["brokers"])]


def may_be_one_cluster(some: Iterable[str], others: Iterable[str]) -> bool:
    """By the addresses alone. Where clusters have ids, any address of the same kind may lead to the same one."""
    some, others = normalised(some), normalised(others)
    kind = capabilities_of(some)
    return (kind.identified and kind is capabilities_of(others)) or not set(some).isdisjoint(others)


def refuse_other_cluster(declared: Declaration, old: Declaration) -> None:
    before, after = normalised(old.inputs["brokers"]), normalised(declared.inputs["brokers"])
    if not may_be_one_cluster(before, after):
        raise OtherCluster(
            f"it lives on the brokers {', '.join(before)}, but brokers now lists {', '.join(after)}, which counts as "
            "another cluster. Keep one of the old addresses for one `up`, or declare the topic there as a new resource"
        )


@contextlib.contextmanager
def never_assuming_gone(run: Run, declared: Declaration) -> Iterator[None]:
    """For refresh and delete. If the block is cut short without an error, the resource is to be forgotten."""
    variables = [name for group, names in _OVERRIDES.items() if group in declared.inputs for name in names.values()]
    override = ""
    if variables:
        override = f"If the credentials in state are out of date, override them with {', '.join(variables)}. "
    try:
        yield
    except (AuthenticationFailed, InvalidAccess) as error:
        raise TruingError(f"{error}. {override}".rstrip()) from None
    except (BrokerUnreachable, OtherCluster) as error:
        run.drop_unreachable(declared, error, f"{override}If its brokers are gone for good")


def _access(settings: Json) -> BrokerAccess:
    tls, auth = settings.get("tls"), settings.get("auth")
    return BrokerAccess(
        settings["brokers"], None if tls is None else Tls(**tls), None if auth is None else Auth(**auth)
    )
