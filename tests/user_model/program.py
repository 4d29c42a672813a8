"""A user's Pulumi program, as data."""

from collections.abc import Mapping

import attrs

HOUR = 3_600_000
DAY = 24 * HOUR

OBJECT, RIVVEN, KAFKA = "object", "rivven", "kafka"
DYNAMIC, NATIVE = "dynamic", "native"
PARTITIONS, RETENTION, POLICY = FIELDS = "partitions", "config.retention_ms", "config.cleanup_policy"

# What a topic has for a setting that it leaves out. Kafka's are those of the test's cluster.
RIVVEN_DEFAULTS = {RETENTION: 7 * DAY, POLICY: "delete"}
KAFKA_DEFAULTS = {RETENTION: 3 * DAY, POLICY: "delete"}


@attrs.frozen(kw_only=True)
class Topic:
    """What is said of one topic, in a resource of its own or in an entry of a set."""

    settings: Mapping[str, object]
    adopt: bool = False
    accept_loss: tuple[str, ...] = ()
    allow_data_loss: bool = False
    delete_on_remove: bool = True
    retention_is_unknown: bool = False
    """At preview, as another resource's output would be."""


@attrs.frozen(kw_only=True)
class Resource:
    name: str
    place: str
    is_set: bool = False
    front: str = DYNAMIC
    topics: Mapping[str, Topic] = attrs.field(factory=dict)
    host: str = "127.0.0.1"
    allow_data_loss: bool = False
    delete_on_remove: bool = True
    protect: bool = False
    retain_on_delete: bool = False
    ignore_changes: tuple[str, ...] = ()
    options_from: str = "opts"
    """Or "transformation", or "parent"."""

    @property
    def kind(self):
        return "TopicSet" if self.is_set else "Topic" if self.place == OBJECT else "BrokerTopic"

    @property
    def declarations(self):
        return [Declaration(name, self) for name in self.topics]

    def continues(self, earlier):
        """Whether Pulumi takes the two for one resource. Only the move to the native front has an alias."""
        is_same = (self.name, self.kind, self.place) == (earlier.name, earlier.kind, earlier.place)
        return is_same and (earlier.front, self.front) != (NATIVE, DYNAMIC)


@attrs.frozen
class Declaration:
    """One resource's word on one topic."""

    name: str
    resource: Resource

    @property
    def topic(self):
        return self.resource.topics[self.name]

    @property
    def allows_data_loss(self):
        return self.resource.allow_data_loss or self.topic.allow_data_loss

    @property
    def keeps_data(self):
        return self.resource.retain_on_delete or not (self.resource.delete_on_remove and self.topic.delete_on_remove)

    @property
    def settings(self):
        """With the defaults for what it leaves out."""
        return (KAFKA_DEFAULTS if self.resource.place == KAFKA else RIVVEN_DEFAULTS) | dict(self.topic.settings)


@attrs.frozen
class Mistake:
    """It ends the program before the resource of that number is made."""

    how: str
    before: int


@attrs.frozen
class Program:
    resources: tuple[Resource, ...] = ()
    mistake: Mistake | None = None

    @property
    def declarations(self):
        return [each for resource in self.resources for each in resource.declarations]

    def declaring(self, name):
        return [each for each in self.declarations if each.name == name]

    def successor_of(self, resource):
        return next((each for each in self.resources if each.continues(resource)), None)

    def changing(self, old, new):
        """With `new` in the place of `old`. A resource that has no topic left goes."""
        resources = [new if each is old else each for each in self.resources]
        return attrs.evolve(self, resources=tuple(each for each in resources if each and each.topics))

    def changing_topic(self, declaration, **changes):
        resource = declaration.resource
        topics = {**resource.topics, declaration.name: attrs.evolve(declaration.topic, **changes)}
        return self.changing(resource, attrs.evolve(resource, topics=topics))

    def without(self, declaration):
        topics = {name: topic for name, topic in declaration.resource.topics.items() if name != declaration.name}
        return self.changing(declaration.resource, attrs.evolve(declaration.resource, topics=topics))
