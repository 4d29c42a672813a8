"""What the things that live straight on brokers have in common: the way there, and which cluster that is."""

import asyncio
import contextlib
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

import attrs

from truing.brokers import (
    Auth,
    AuthenticationFailed,
    BrokerAccess,
    BrokerError,
    BrokerUnreachable,
    ClusterClient,
    ClusterClients,
    InvalidAccess,
    Tls,
    ambient,
    capabilities_of,
)
from truing.brokers.access import normalised
from truing.brokers.ownership import one_spelling
from truing.brokers.sharing import Part
from truing.errors import TruingError
from truing.kinds.changes import Change, Risk
from truing.kinds.defaults import effective
from truing.kinds.spelling import to_snake
from truing.kinds.unknown import UNKNOWN, holds_unknown
from truing.kinds.validation import Problem
from truing.kube import Json
from truing_provider.catalog.broker_topic import BrokerChoice
from truing_provider.drivers import survey
from truing_provider.drivers.owner_marks import OwnerMarks
from truing_provider.findings import Finding
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.driver import Driver, Drivers, Outage, WrongPlace

if TYPE_CHECKING:
    from truing.brokers.kafka.client import KafkaClient

_CLUSTER_ID = "brokerClusterId"
_NO_BROKERS = f"must be given, unless the config truing:brokers, {ambient.ADDRESSES} or a client.properties has them"


def access_of(declared: Declaration) -> BrokerAccess:
    # An omitted `tls` means no TLS, though an empty one means TLS with the system's authorities.
    given = {key: declared.inputs[key] for key in ambient.VARIABLES if key in declared.inputs}
    settings = effective(BrokerChoice, given) if given else {}
    for group in given if declared.from_state else ():
        if group == "tls" or "password" in settings[group]:
            settings[group] |= ambient.from_environment(group)
    tls = Tls(**settings["tls"]) if "tls" in given else None
    auth = Auth(**{to_snake(key): value for key, value in settings["auth"].items()}) if "auth" in given else None
    brokers, file = declared.inputs["brokers"], declared.inputs.get("clientProperties")
    if capabilities_of(brokers) is not capabilities_of():
        return ambient.kafka_access(brokers, tls, auth, file)
    if file:
        raise InvalidAccess("client_properties is for Kafka, and these brokers are Rivven's")
    return BrokerAccess(brokers, tls, auth)


def _way_of(declared: Declaration) -> tuple[str, bool]:
    """Equal for the resources that reach their brokers alike, as most of a stack's do."""
    return repr([*map(declared.inputs.get, declared.type.access)]), declared.from_state


def with_brokers(declared: Declaration, *, only_kafka: bool = False) -> tuple[Declaration, list[Problem]]:
    """Fills in the way to the brokers from the stack's config or the environment, and takes one text for a list."""
    inputs, config = dict(declared.inputs), declared.program.config
    if "brokers" not in inputs:  # The stack's file is for the stack's brokers.
        inputs = {key: config[key] for key in ("brokers", "clientProperties") if config.get(key)} | inputs
    file = inputs.get("clientProperties")
    brokers = inputs.get("brokers")
    if brokers is None:
        brokers = (
            UNKNOWN if file is UNKNOWN else ",".join(ambient.ambient_addresses(file if isinstance(file, str) else None))
        )
        only_kafka = True
        if not brokers:
            return declared, [Problem(("brokers",), None, _NO_BROKERS)]
    if isinstance(brokers, str):
        brokers = _listed(brokers)
    first = brokers[0] if isinstance(brokers, list) and brokers else None
    if (only_kafka or file) and isinstance(first, str) and "://" not in first:
        brokers = [f"kafka://{first.strip()}", *brokers[1:]]
    return declared.with_inputs(inputs | {"brokers": brokers}), []


def _listed(text: str) -> list[str]:
    """Pulumi hands on a list in a stack's config as JSON."""
    if text.startswith('["'):
        with contextlib.suppress(ValueError):
            return list(json.loads(text))
    # One that holds a login stays whole, to be refused without being quoted.
    return [text] if "@" in text else [each.strip() for each in text.split(",") if each.strip()]


def cluster_id_in(place: Json | None) -> str | None:
    return (place or {}).get(_CLUSTER_ID)


class OnBrokers(Driver):
    id_form = "host:port,host:port/name"

    def __init__(self, drivers: Drivers) -> None:
        super().__init__(drivers)
        self._run, self._clients = drivers.claims, drivers.shared(ClusterClients)
        self._clients.frozen = self.console.is_reporting
        self._surveyed: set[str] = set()
        self._cluster_ids: dict[object, asyncio.Future[str | None]] = {}
        self._accesses: dict[object, BrokerAccess] = {}

    def _access(self, declared: Declaration) -> BrokerAccess:
        if (way := _way_of(declared)) not in self._accesses:
            self._accesses[way] = access_of(declared)
        return self._accesses[way]

    def _client(self, declared: Declaration) -> ClusterClient:
        return self._clients.get(self._access(declared))

    def _kafka(self, declared: Declaration) -> "KafkaClient":
        """For brokers that are known to be Kafka's."""
        return cast("KafkaClient", self._client(declared))

    def _marks(self, declared: Declaration, *, quiet: bool = False) -> OwnerMarks:
        return OwnerMarks(self._client(declared), declared, None if quiet else self.console)

    async def _is_where_recorded(self, declared: Declaration, recorded: Recorded) -> bool:
        """For work on marks alone, which asks once for all resources, and leaves it to others to tell of an outage."""
        if not (cluster := cluster_id_in(recorded.cluster)) or not self.can_reach(declared):
            return False
        if (key := _way_of(declared)) not in self._cluster_ids:
            self._cluster_ids[key] = asyncio.ensure_future(self._cluster_id(declared))
        return await asyncio.shield(self._cluster_ids[key]) == cluster

    async def _cluster_id(self, declared: Declaration) -> str | None:
        try:
            return await self._client(declared).cluster_id()
        except TruingError:
            return None

    async def _survey(self, recorded: Recorded, parts: Iterable[Part], listing: bool) -> Finding | None:
        """The parts that the resource declares; and once for each cluster that has an id, all that is there."""
        if not (cluster := cluster_id_in(recorded.cluster)):
            return None
        declared, found = recorded.declared, Finding()
        if listing and cluster not in self._surveyed:
            self._surveyed.add(cluster)
            try:
                await self.locate(declared, recorded)
                found = await survey.undeclared(self._kafka(declared), cluster, declared)
            except TruingError as error:
                found = Finding(unchecked=(declared.scrub(f"Undeclared topics are not listed: {error}"),))
        return attrs.evolve(found, holds=survey.held(cluster, parts) if survey.asked().prefixes else ())

    def addressed(self, place: str) -> Json:
        return {"brokers": place.split(",")}

    def can_reach(self, declared: Declaration) -> bool:
        return not holds_unknown([declared.inputs.get(key) for key in ("name", "principal", *declared.type.access)])

    def outage(self, declared: Declaration, error: TruingError) -> Outage | None:
        if not isinstance(error, BrokerError | WrongPlace):
            return None
        names = [
            name for group, each in ambient.VARIABLES.items() if group in declared.inputs for name in each.values()
        ]
        may_be_gone = isinstance(error, BrokerUnreachable | WrongPlace)
        advises = bool(names) and (may_be_gone or isinstance(error, AuthenticationFailed | InvalidAccess))
        advice = f"If the credentials in state are out of date, override them with {', '.join(names)}. " * advises
        return Outage(f"the brokers: {error}", advice, may_be_gone)

    async def locate(self, declared: Declaration, recorded: Recorded | None) -> Json | None:
        after = normalised(declared.inputs["brokers"])
        before = normalised(recorded.declared.inputs["brokers"]) if recorded else after
        kind, elsewhere = capabilities_of(after), f"or declare the {self.noun} there as a new resource"
        shares_one = not set(map(one_spelling, before)).isdisjoint(map(one_spelling, after))
        if not shares_one and not (kind.identified and kind is capabilities_of(before)):
            raise WrongPlace(
                f"it lives on the brokers {', '.join(before)}, but brokers now lists {', '.join(after)}, which counts "
                f"as another cluster. Keep one of the old addresses for one `up`, {elsewhere}"
            )
        if not kind.identified:
            return None
        now = await self._client(declared).cluster_id()
        if recorded and (was := cluster_id_in(recorded.cluster)) and was != now:
            raise WrongPlace(
                f"it lives in the cluster with the id {was}, but the brokers now reached are of the cluster {now}. "
                f"Point brokers at the first again, {elsewhere}"
            )
        return {_CLUSTER_ID: now}

    def changes(self, present: Json, declared: Declaration) -> list[Change]:
        found, before, after = super().changes(present, declared), present["brokers"], declared.inputs["brokers"]
        if before != after and (holds_unknown(after) or set(normalised(before)) != set(normalised(after))):
            reason = f"The {self.noun} is kept on the brokers now listed."
            found.append(Change(("brokers",), before, after, Risk.SAFE, reason))
        return found
