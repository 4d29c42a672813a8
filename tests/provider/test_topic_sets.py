"""TopicSet in the lifecycle core, with the real API server and stand-in brokers, under a stand-in for the engine."""

import asyncio
import json

import attrs
import pytest

from tests.provider.engine import declare
from tests.provider.objects import TOPICS, fill, topic_status
from truing.errors import TruingError
from truing.kinds.unknown import UNKNOWN
from truing.kube import Client
from truing_provider.lifecycle.core import Lifecycle
from truing_provider.lifecycle.driver import Refused

MAIN = {"name": "main", "namespace": "default"}
DAY = 86_400_000


class Place:
    """Declares sets and single topics on one kind of backend. Names are short here, and unique on the brokers."""

    def __init__(self, kind, namespace, addresses, objects, client):
        self.kind, self.namespace, self.objects, self.client = kind, namespace, objects, client
        in_cluster = {"clusterRef": MAIN, "namespace": namespace, "wait": False}
        self.where = in_cluster if kind == "Topic" else {"brokers": list(addresses)}

    def name(self, short):
        return f"{self.namespace}-{short}"

    def set(self, topics, pulumi_name="all", **inputs):
        named = {self.name(short): entry for short, entry in topics.items()}
        return declare("TopicSet", pulumi_name, topics=named, **self.where | inputs)

    def single(self, short, **inputs):
        return declare(self.kind, short, name=self.name(short), **self.where | inputs)

    async def partitions(self, *shorts):
        async def count(name):
            if self.kind == "Topic":
                return (live := await self.objects.get(name)) and live["spec"]["partitions"]
            return (state := await self.client.describe(name)) and state.partitions

        return [await count(self.name(short)) for short in shorts]

    async def fill(self, short):
        await fill(self.client, self.name(short))

    async def identity(self, short):
        """Differs once the topic has been deleted and made again."""
        live = await self.objects.get(self.name(short)) if self.kind == "Topic" else None
        return live and live["metadata"]["uid"], await self.client.count_messages(self.name(short))


@pytest.fixture(params=["Topic", "BrokerTopic"])
def place(request, namespace, sandbox, objects, sandbox_brokers):
    return Place(request.param, namespace, sandbox.broker_addresses, objects, sandbox_brokers)


@pytest.fixture
def cluster(namespace, objects, sandbox_brokers):
    return Place("Topic", namespace, (), objects, sandbox_brokers)


async def test_a_set_is_created_grown_shrunk_refreshed_and_destroyed(stack, place):
    first = place.set({"a": {"partitions": 12}, "b": {}, "c": {}}, defaults={"partitions": 2})
    assert await stack.preview(first) == {"all": "create"}
    assert await place.partitions("a") == [None]
    await stack.up(first)
    assert await place.partitions("a", "b", "c") == [12, 2, 2]

    second = place.set({"a": {"partitions": 12}, "b": {}, "d": {}}, defaults={"partitions": 4})
    paths = {change.path for change in (await stack.diff(second)).changes}
    assert paths == {("defaults", "partitions"), ("topics", place.name("c")), ("topics", place.name("d"))}
    assert await stack.up(second) == {"all": "replace"}
    assert await place.partitions("a", "b", "c", "d") == [12, 4, None, 4]

    await stack.refresh()
    assert await stack.preview(second) == {"all": "same"}
    spelled_out = place.set({"a": {"partitions": 12}, "b": {"partitions": 4}, "d": {"partitions": 4}})
    assert await stack.preview(spelled_out) == {"all": "same"}
    await stack.destroy()
    assert await place.partitions("a", "b", "d") == [None] * 3


async def test_defaults_merge_by_key_and_the_nearest_value_wins(stack, cluster, objects):
    defaults = {"config": {"retentionMs": DAY, "cleanupPolicy": "compact"}, "labels": {"tier": "1"}}
    entry = {"config": {"retentionMs": 2 * DAY}, "labels": {"own": "yes"}}
    await stack.up(cluster.set({"a": entry}, defaults=defaults, labels={"team": "shop", "tier": "0"}))
    live = await objects.get(cluster.name("a"))
    assert live["spec"]["config"].items() >= {"retentionMs": 2 * DAY, "cleanupPolicy": "compact"}.items()
    assert live["metadata"]["labels"] == {"team": "shop", "tier": "1", "own": "yes"}
    assert json.loads(live["metadata"]["annotations"]["truing.dev/owner"])["name"] == "all"


async def test_fewer_partitions_are_refused_for_that_topic_or_replace_only_it(stack, place):
    await stack.up(place.set({"a": {"partitions": 6}, "b": {}}))
    await place.fill("b")
    kept = await place.identity("b")
    with pytest.raises(Refused, match=f"TopicSet 'all', topic '{place.name('a')}': partitions would go from 6 to 2"):
        await stack.preview(place.set({"a": {"partitions": 2}, "b": {}}))
    assert await stack.up(place.set({"a": {"partitions": 2, "allowDataLoss": True}, "b": {}})) == {"all": "update"}
    assert any("so it is replaced" in warning for warning in stack.warnings)
    assert await place.partitions("a") == [2]
    assert await place.identity("b") == kept


async def test_removing_a_topic_with_messages_is_refused_at_preview(stack, place, monkeypatch):
    await stack.up(place.set({"a": {}, "b": {}}))
    await place.fill("a")
    for command in (stack.preview, stack.up):
        with pytest.raises(Refused, match=rf"topic '{place.name('a')}'.* holds 2 messages.*TRUING_ALLOW_DATA_LOSS"):
            await command(place.set({"b": {}}, allowDataLoss=True))  # it counts only once it is applied
    assert await place.partitions("a") == [3]
    monkeypatch.setenv("TRUING_ALLOW_DATA_LOSS", place.name("a"))
    await stack.up(place.set({"b": {}}))
    assert await place.partitions("a", "b") == [None, 3]


async def test_destroy_keeps_the_topics_that_hold_messages_and_the_set_with_them(stack, place, monkeypatch):
    await stack.up(place.set({"a": {}, "b": {}}))
    await place.fill("a")
    with pytest.raises(Refused, match="holds 2 messages"):
        await stack.destroy()
    assert (await place.partitions("a", "b"), list(stack.state)) == ([3, None], ["all"])
    monkeypatch.setenv("TRUING_ALLOW_DATA_LOSS", "*")
    await stack.destroy()
    assert await place.partitions("a") == [None]


async def test_a_topic_that_leaves_a_retained_set_stays(stack, place):
    await stack.up(place.set({"a": {}, "b": {}}, options={"retain_on_delete": True}))
    await stack.up(place.set({"b": {}}, options={"retain_on_delete": True}))
    assert await place.partitions("a") == [3]


@pytest.mark.parametrize("order", [1, -1], ids=["set first", "set last"])
async def test_a_topic_moves_out_of_a_set_into_another_and_back_though_its_loss_is_allowed(stack, place, order):
    free = {"allowDataLoss": True, "adopt": place.kind == "BrokerTopic"}
    await stack.up(place.set({"a": {}, "b": {}}, **free))
    await place.fill("a")
    before = await place.identity("a")
    for program in (
        [place.set({"b": {}}, **free), place.single("a", **free)],
        [place.set({"a": {}, "b": {}}, **free)],
        [place.set({"b": {}}, **free), place.set({"a": {}}, "other", **free)],
        [place.set({"a": {}, "b": {}}, **free), place.set({}, "other", **free)],
    ):
        await stack.preview(*program[::order])
        await stack.up(*program[::order])
        assert await place.identity("a") == before
        assert set((await stack.preview(*program)).values()) == {"same"}
    await stack.destroy()
    assert await place.partitions("a", "b") == [None, None]


async def test_a_topic_goes_to_a_resource_whose_name_is_known_only_after_the_set_is_applied(stack, place):
    await stack.up(place.set({"a": {}, "b": {}}, allowDataLoss=True))
    late = attrs.evolve(place.single("a", adopt=True), late=True)
    await stack.up(place.set({"b": {}}, allowDataLoss=True), late)
    assert (await place.partitions("a"), stack.pending_deletes) == ([3], [])


@pytest.mark.parametrize("then", ["the same", "put back", "retained"])
async def test_a_topic_that_leaves_is_deleted_only_by_a_run_that_ends_well(stack, place, then):
    await stack.up(place.set({"a": {}, "b": {}}, allowDataLoss=True))
    await place.fill("a")
    before, without = await place.identity("a"), place.set({"b": {}}, allowDataLoss=True)
    with pytest.raises(TruingError, match="partitions"):
        await stack.up(without, place.single("broken", partitions=0))
    assert await place.identity("a") == before

    programs = {
        "the same": without,
        "put back": place.set({"a": {"adopt": True}, "b": {}}, allowDataLoss=True),
        "retained": place.set({"b": {}}, allowDataLoss=True, options={"retain_on_delete": True}),
    }
    await stack.up(programs[then])
    assert (await place.partitions("a", "b"), stack.pending_deletes) == ([None if then == "the same" else 3, 3], [])


@pytest.mark.parametrize(
    "protection", [{"options": {"retain_on_delete": True}}, {"defaults": {"deleteOnRemove": False}}], ids=str
)
async def test_a_protection_covers_the_topic_that_leaves_in_the_edit_that_adds_it(stack, place, protection):
    await stack.up(place.set({"a": {}, "b": {}}, allowDataLoss=True))
    await place.fill("a")
    await stack.up(place.set({"b": {}}, allowDataLoss=True, **protection))
    assert await place.client.count_messages(place.name("a")) == 2


async def test_consent_that_the_same_edit_withdraws_no_longer_counts(stack, place):
    await stack.up(place.set({"a": {}, "b": {}}, allowDataLoss=True))
    await place.fill("a")
    with pytest.raises(Refused, match=r"holds 2 messages.*earlier allow_data_loss=True does not count"):
        await stack.up(place.set({"b": {}}))


async def test_a_namesake_on_another_cluster_keeps_no_object_from_being_deleted(stack, cluster, sandbox):
    namesake = cluster.single("a", namespace=sandbox.new_namespace(), clusterRef={"name": "other"})
    await stack.up(namesake, cluster.set({"a": {}, "b": {}}))
    await stack.up(namesake, cluster.set({"b": {}}))
    assert await cluster.partitions("a") == [None]


async def test_a_set_and_a_topic_cannot_declare_the_same(stack, place):
    with pytest.raises(TruingError, match=rf"topic '{place.name('a')}' and {place.kind} 'a' declare the same"):
        await stack.preview(place.set({"a": {}}), place.single("a"))


async def test_when_one_topic_fails_the_others_are_kept_and_the_next_up_finishes(stack, cluster, objects, monkeypatch):
    async def taken_meanwhile(core, declared):
        await objects.create({"clusterRef": MAIN}, cluster.name("taken"))
        return await create(core, declared)

    program, create = cluster.set({"a": {}, "taken": {}}), Lifecycle.create
    with monkeypatch.context() as patch:
        patch.setattr(Lifecycle, "create", taken_meanwhile)
        with pytest.raises(TruingError, match=r"(?s)1 of 2 topics failed.*-taken': .*already exists"):
            await stack.up(program)
    assert stack.state["all"]["status"] == {"topicCount": 1, "failedCount": 1}
    made = await objects.get(cluster.name("a"))
    await objects.delete(cluster.name("taken"))
    assert await stack.up(program) == {"all": "update"}
    assert await objects.get(cluster.name("a")) == made
    assert await cluster.partitions("taken") == [3]
    assert await stack.preview(program) == {"all": "same"}


async def test_all_topics_are_waited_for_at_once_and_only_the_unready_are_applied_again(stack, cluster, objects):
    shorts = [str(number) for number in range(40)]
    up = asyncio.create_task(stack.up(cluster.set({short: {} for short in shorts}, wait=True)))
    for short in shorts:  # none is ready until all exist
        await objects.at_generation(1, cluster.name(short))
    for short in shorts:
        await objects.report(topic_status(1), cluster.name(short))
    await up

    topics = {short: {} for short in [*shorts, "slow"]}
    program = cluster.set(topics, wait=True, options={"timeouts": {"create": "0.1s", "update": "0.1s"}})
    for _ in ("create", "update"):
        with pytest.raises(TruingError, match=r"(?s)1 of 41 topics failed.*-slow': it was not ready"):
            await stack.up(program)
    await objects.report(topic_status(1), cluster.name("slow"))
    await stack.up(program)
    assert await stack.preview(program) == {"all": "same"}


async def test_refresh_sees_each_topics_drift_and_up_repairs_it(stack, cluster, objects):
    program = cluster.set({"a": {}, "b": {}, "c": {}}, defaults={"config": {"retentionMs": DAY}})
    await stack.up(program)
    untouched = await objects.get(cluster.name("c"))
    await objects.edit({"spec": {"config": {"retentionMs": 2 * DAY}}}, cluster.name("a"))
    await objects.delete(cluster.name("b"))
    await stack.refresh()
    changes = {change.path: (change.old, change.new) for change in (await stack.diff(program)).changes}
    assert changes == {
        ("topics", cluster.name("a"), "config", "retentionMs"): (2 * DAY, DAY),
        ("topics", cluster.name("b")): (None, {}),
    }
    await stack.up(program)
    assert (await objects.get(cluster.name("a")))["spec"]["config"]["retentionMs"] == DAY
    assert (await cluster.partitions("b"), await objects.get(cluster.name("c"))) == ([3], untouched)


@pytest.mark.parametrize("ignored", ["topics[*].partitions", 'topics["{a}"]', "defaults.partitions"])
async def test_ignore_changes_reaches_the_topics_that_it_names(stack, cluster, objects, ignored):
    options = {"ignore_changes": (ignored.format(a=cluster.name("a")),)}
    await stack.up(cluster.set({"a": {}}, defaults={"partitions": 2}, options=options))
    await objects.edit({"spec": {"partitions": 9}}, cluster.name("a"))
    await stack.refresh()
    program = cluster.set({"a": {}, "new": {"partitions": 5}}, defaults={"partitions": 2}, options=options)
    await stack.up(program)
    assert await cluster.partitions("a", "new") == [9, 5]
    assert await stack.preview(program) == {"all": "same"}


async def test_a_topic_that_another_stack_has_taken_is_left_alone(stack, other_stack, cluster):
    await stack.up(cluster.set({"a": {}, "b": {}}))
    with pytest.raises(TruingError, match="belongs to 'all' in the stack acme/platform/dev"):
        await other_stack.preview(cluster.set({"a": {}}, adopt=True))
    await other_stack.up(cluster.set({"a": {"adopt": "force"}}))
    await stack.destroy()
    assert await cluster.partitions("a", "b") == [3, None]


async def test_a_forced_replace_of_the_set_keeps_its_topics(stack, place):
    program = place.set({"a": {}}, adopt=True, allowDataLoss=True)
    await stack.up(program)
    await place.fill("a")
    before = await place.identity("a")
    await stack.up(program, replace=["all"])
    assert await place.identity("a") == before


async def test_an_update_that_the_brokers_never_saw_is_made_by_the_next_up(stack, brokers):
    def program(**defaults):
        addresses = [broker.address for broker in brokers]
        return declare("TopicSet", "all", brokers=addresses, topics={"a": {}, "b": {}}, defaults=defaults)

    await stack.up(program())
    brokers[1].stop()
    with pytest.raises(TruingError, match=r"(?s)2 of 2 topics failed.*topics 'a', 'b'"):
        await stack.up(program(partitions=5))
    brokers[1].restart()
    await stack.up(program(partitions=5))
    assert [broker.topics for broker in brokers] == [{"a": 5, "b": 5}] * 2
    assert "__members" not in stack.state["all"]


@pytest.mark.parametrize("inputs", [{"topics": UNKNOWN}, {"defaults": UNKNOWN}, {"topics": {"a": UNKNOWN}}])
async def test_unknown_inputs_do_not_fail_a_preview(stack, place, inputs):
    unknown = declare("TopicSet", "all", **place.where | {"topics": {place.name("a"): {}}} | inputs)
    assert await stack.preview(unknown) == {"all": "create"}
    await stack.up(place.set({"a": {"partitions": 6} if "topics" in inputs else {}}))
    assert await stack.preview(unknown) == {"all": "replace" if inputs == {"topics": {"a": UNKNOWN}} else "update"}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"clusterRef": MAIN, "brokers": ["127.0.0.1:1"]}, "cluster_ref or `brokers` must be given, and not both"),
        ({}, "cluster_ref or `brokers` must be given"),
        ({"brokers": ["127.0.0.1:1"], "namespace": "a"}, "namespace is only for a set with `cluster_ref`"),
        ({"clusterRef": MAIN, "topics": {"a": {"partitons": 1}}}, r"topics.a.partitons .* did you mean `partitions`"),
        ({"clusterRef": MAIN, "topics": {"a": {"namespace": "b"}}}, "topics.a.namespace is not a known field"),
        ({"clusterRef": MAIN, "topics": {"a": 12}}, "topics.a must be a mapping"),
        ({"clusterRef": MAIN, "topics": ["a"]}, "topics must be a mapping"),
        ({"clusterRef": MAIN, "defaults": {"partitions": 0}}, "defaults.partitions must be between"),
        ({"clusterRef": MAIN, "topics": {"a": {"partitions": 20_000}}}, "topic 'a': partitions must be between 1 and"),
        ({"clusterRef": MAIN, "topics": {"Not_DNS": {}}}, "topic 'Not_DNS': name must be"),
        ({"clusterRef": MAIN, "topics": {str(n): {} for n in range(25_001)}}, "at most 25,000"),
    ],
)
async def test_a_mistake_names_the_topic_and_the_field(stack, inputs, message):
    with pytest.raises(TruingError, match=message):
        await stack.preview(declare("TopicSet", "all", **{"topics": {}} | inputs))


async def test_a_set_cannot_change_its_kind_of_place(stack, cluster, sandbox):
    await stack.up(cluster.set({"a": {}}))
    with pytest.raises(Refused, match="cannot change between cluster_ref and brokers"):
        await stack.preview(declare("TopicSet", "all", brokers=list(sandbox.broker_addresses), topics={}))


async def test_state_and_messages_stay_small_however_many_topics_there_are(stack, cluster, kube, namespace):
    shorts = [f"{number:03}" for number in range(200)]
    await stack.up(cluster.set({short: {} for short in shorts}, defaults={"replicationFactor": 3}))
    assert len((await kube.list(TOPICS, namespace=namespace)).items) == 200
    assert len(json.dumps(stack.state)) < 200 * (2 * len(cluster.name("000")) + 60)
    [warning] = stack.warnings
    assert "and 195 more: not enforced: replication_factor=3" in warning
    assert stack.state["all"]["status"]["conditions"][0]["type"] == "ReplicationApplied"

    with pytest.raises(TruingError) as refusal:
        await stack.preview(cluster.set({short: {"partitions": -int(short)} for short in shorts}))
    assert str(refusal.value).count("\n") == 20
    assert "and 175 more" in str(refusal.value)


async def test_a_retained_set_that_moves_leaves_its_topics(stack, cluster, sandbox):
    retained = {"options": {"retain_on_delete": True}}
    await stack.up(cluster.set({"a": {}}, **retained))
    await cluster.fill("a")
    before = await cluster.identity("a")
    await stack.up(cluster.set({"a": {}}, namespace=sandbox.new_namespace(), clusterRef={"name": "b"}, **retained))
    assert await cluster.identity("a") == before


async def test_the_namesakes_of_many_topics_cost_few_lists(stack, cluster, sandbox, monkeypatch):
    topics, lists, list_objects = {f"t{number}": {} for number in range(60)}, [], Client.list
    elsewhere = cluster.set(topics, "staging", namespace=sandbox.new_namespace(), clusterRef={"name": "other"})
    await stack.up(elsewhere)

    async def counted(self, resource, **options):
        lists.append(options.get("field_selector"))
        return await list_objects(self, resource, **options)

    monkeypatch.setattr(Client, "list", counted)
    await stack.preview(elsewhere, cluster.set(topics))
    assert 0 < len([each for each in lists if each]) <= 16
