"""KafkaUser on real Kafka that denies by default, called by a stand-in for Pulumi's engine."""

import json

import pytest

from tests.kafka.shared import ON_ONE_WORKER
from tests.provider.engine import declare
from truing.brokers import BrokerAccess
from truing.brokers.users import QuotaKey
from truing.errors import TruingError
from truing.kinds.unknown import UNKNOWN

pytestmark = ON_ONE_WORKER

BOTH = {"SCRAM_SHA_256", "SCRAM_SHA_512"}


@pytest.fixture
def user(closed, name):
    def declared(pulumi_name="svc", **inputs):
        options = {"secrets": (("password",),)} if "password" in inputs else {}
        return declare(
            "KafkaUser", pulumi_name, **{"name": name, "brokers": closed.brokers, "options": options} | inputs
        )

    return declared


@pytest.fixture
def topic(closed, name):
    return lambda **inputs: declare("BrokerTopic", "orders", name=name, brokers=closed.brokers, **inputs)


@pytest.fixture
def held(closed, name):
    return lambda: closed.grants_of(f"User:{name}")


@pytest.fixture
def client(closed, clients):
    return clients.get(BrokerAccess(closed.brokers))


def warned(stack):
    return "\n".join(stack.warnings)


def condition(stack, type_="Verified"):
    return next(each for each in stack.state["svc"]["status"]["conditions"] if each["type"] == type_)


def login(closed, who):
    return {
        "brokers": closed.cluster.addresses("SASL_PLAINTEXT"),
        "auth": {"username": who, "password": f"{who}-secret"},
    }


async def test_roles_become_the_least_acls_and_up_logs_in_to_have_them_confirmed(closed, stack, user, held, name):
    roles = {"produces": ["out.*"], "consumes": ["in"], "groups": ["g"], "transactionalIds": ["tx-*"]}
    await stack.up(program := user(password="first", **roles))
    assert held() == {"WRITE TOPIC out.*", "READ TOPIC in", "READ GROUP g", "WRITE TRANSACTIONAL_ID tx-*"}
    assert (closed.mechanisms(name), stack.warnings) == (BOTH, [])
    assert condition(stack)["message"] == (
        "it logged in with SCRAM-SHA-256 and SCRAM-SHA-512, and the brokers confirmed 4 of its rights"
    )
    await stack.refresh()
    assert (await stack.preview(program), condition(stack)["status"]) == ({"svc": "same"}, "True")
    await stack.destroy()
    assert (held(), closed.mechanisms(name)) == (set(), set())


async def test_raw_acls_of_every_type_and_pattern_and_quotas_come_and_go(stack, user, client, name):
    acls = [
        {"resourceType": "Cluster", "operations": ["DescribeConfigs", "IdempotentWrite"]},
        {"resourceType": "Topic", "name": "*", "operations": ["Describe"]},
        {"resourceType": "Topic", "name": "a", "patternType": "Prefixed", "operations": ["All"], "host": "10.0.0.1"},
        {"resourceType": "Group", "name": "a b", "operations": ["Delete"], "permissionType": "Deny"},
        {"resourceType": "TransactionalId", "name": "t", "operations": ["Describe"]},
        {"resourceType": "DelegationToken", "name": "d", "operations": ["Describe"]},
        {"resourceType": "User", "name": "User:bob", "operations": ["CreateTokens", "DescribeTokens"]},
    ]
    await client.quotas.change(name, {QuotaKey("", "consumer_byte_rate"): 7})
    quotas = {
        "quota": {"producerByteRate": 1024, "requestPercentage": 12.5},
        "clientQuotas": {"c": {"producerByteRate": 5}},
    }
    await stack.up(program := user(password="first", acls=acls, **quotas))
    assert len(await client.bindings.of_principal(f"User:{name}")) == 9
    assert sorted((await client.quotas.of(name)).values()) == [5, 7, 12.5, 1024]
    await stack.refresh()
    assert await stack.preview(program) == {"svc": "same"}

    await stack.up(user(password="first", acls=acls[:1], quota={"producerByteRate": 2048}))
    assert len(await client.bindings.of_principal(f"User:{name}")) == 2
    assert sorted((await client.quotas.of(name)).values()) == [7, 2048]
    await stack.destroy()
    assert await client.quotas.of(name) == {QuotaKey("", "consumer_byte_rate"): 7}


async def test_a_password_rotates_and_keeps_to_the_chosen_mechanism(closed, stack, user, client, name):
    async def works(password):
        return not (await client.trial_logins.attempt(name, password, ["SCRAM-SHA-512"])).refused_by

    await stack.up(user(password="first"))
    await stack.up(user(password="zweites, ü="))
    assert "old password cannot connect" in warned(stack) and "zweites" not in warned(stack)
    assert (await works("first"), await works("zweites, ü=")) == (False, True)
    await stack.up(user(password="third", mechanism="SCRAM-SHA-512"))
    assert (closed.mechanisms(name), await works("third")) == ({"SCRAM_SHA_512"}, True)
    await stack.up(user())
    assert closed.mechanisms(name) == set()


async def test_a_password_that_was_set_outside_is_drift_and_only_that_costs_a_login(
    closed, stack, user, name, requests
):
    await stack.up(program := user(password="first"))
    requests.clear()
    await stack.refresh()
    assert (await stack.preview(program), requests["SaslAuthenticate"]) == ({"svc": "same"}, [])

    closed.set_password(name, "first")
    await stack.refresh()
    assert await stack.preview(program) == {"svc": "same"}
    closed.set_password(name, "other", ["SCRAM_SHA_512"])
    for _ in range(2):
        await stack.refresh()
    assert await stack.up(program) == {"svc": "update"}
    assert condition(stack)["status"] == "True"


async def test_another_tools_grant_survives_every_edit(closed, stack, user, held, name):
    closed.grant("theirs", f"User:{name}", "READ")
    closed.grant("in", f"User:{name}", "WRITE")
    theirs = held()
    edits = [
        user(consumes=["in"], groups=["g"]),
        user(consumes=["i*"], streamsApp="app", password="first"),
        user(principal=f"User:{name}-2", consumes=["in"], groups=["g"]),
        user(produces=["theirs"]),
        user(name=f"{name}-3", produces=["theirs"]),
    ]
    for edit in edits:
        await stack.up(edit)
        assert theirs <= held()
        await stack.refresh()
        assert await stack.preview(edit) == {"svc": "same"}
    assert closed.grants_of(f"User:{name}-3") == {"WRITE TOPIC theirs"}
    await stack.destroy()
    assert (held(), closed.mechanisms(name)) == (theirs, set())
    assert closed.grants_of(f"User:{name}-2") == closed.grants_of(f"User:{name}-3") == set()


@pytest.mark.parametrize("first", ["dropping", "keeping"])
async def test_a_grant_that_two_resources_declare_stays_while_either_does(stack, user, topic, held, name, first):
    """This engine tells no resource of the later ones, as a generated SDK does not."""
    listed = topic(acls=[{"principal": f"User:{name}", "operations": ["Write"]}], aclOwnership="shared")
    await stack.up(user("a", produces=[name]), user("b", produces=[name]), listed)
    program = [user("a"), user("b", produces=[name]), listed][:: 1 if first == "dropping" else -1]
    await stack.up(*program)
    assert held() == {f"WRITE TOPIC {name}"}
    await stack.up(*[user("b"), listed][:: 1 if first == "dropping" else -1])
    assert held() == {f"WRITE TOPIC {name}"}
    await stack.up(user("c", produces=[name]))
    assert held() == {f"WRITE TOPIC {name}"}
    await stack.destroy()
    assert held() == set()


async def test_an_existing_password_or_quota_needs_adopt_and_has_one_owner(closed, stack, user, name, requests):
    closed.set_password(name, "theirs")
    with pytest.raises(TruingError, match=r"already exists.*adopt=True"):
        await stack.up(user(password="ours"))
    await stack.up(user(groups=["g"]))
    with pytest.raises(TruingError, match=r"already has a password.*adopt=True"):
        await stack.preview(user(groups=["g"], password="ours"))
    with pytest.raises(TruingError, match="KafkaUser 'svc' also declares the password"):
        await stack.preview(user(password="theirs"), user("second", password="theirs", adopt=True))
    await stack.destroy()
    assert closed.mechanisms(name) == BOTH

    requests.clear()
    await stack.up(user(password="theirs", adopt=True))
    assert (requests["AlterUserScramCredentials"], condition(stack)["status"]) == ([], "True")
    await stack.up(user("renamed", password="theirs", adopt=True))
    assert closed.mechanisms(name) == BOTH


async def test_it_says_so_when_something_else_keeps_removing_its_work(closed, stack, user, held, name):
    await stack.up(program := user(password="first", produces=["a", "b"]))
    for round_ in range(2):
        closed.revoke(f"User:{name}")
        closed.set_password(name, None)
        await stack.refresh()
        assert "has removed 2 of its ACLs and its password" in warned(stack)
        assert ("STRIMZI_IGNORED_USERS_PATTERN" in warned(stack)) == bool(round_)
        assert await stack.up(program) == {"svc": "update"}
        assert ("keeps removing" in warned(stack), len(held()), closed.mechanisms(name)) == (bool(round_), 2, BOTH)


@pytest.mark.parametrize("password", [{"password": "first"}, {}], ids=["with a login", "without"])
async def test_a_role_that_a_denial_overrules_fails_up_until_the_denial_goes(closed, stack, user, name, password):
    closed.grant(name[:-1], f"User:{name}", "ALL", "DENY", "PREFIXED", on="GROUP")
    program = user(groups=[name], **password)
    with pytest.raises(TruingError, match=f"cannot Read on group {name}, since the ACL 'Deny All on group"):
        await stack.up(program)
    assert "overrules its grant" in warned(stack)
    closed.revoke(f"User:{name}", "ALL")
    assert await stack.up(program) == {"svc": "update"}
    assert condition(stack, "Ready")["status"] == "True"


@pytest.mark.parametrize(
    ("role", "on", "operation"),
    [("produces", "TOPIC", "WRITE"), ("groups", "GROUP", "READ"), ("transactionalIds", "TRANSACTIONAL_ID", "WRITE")],
)
async def test_the_broker_is_believed_where_the_acls_do_not_tell(
    closed, stack, user, name, monkeypatch, role, on, operation
):
    """A denial for one address overrules no grant wholly, so only the login finds it."""
    from confluent_kafka.admin import AclBinding

    monkeypatch.setattr("truing_provider.drivers.user_trial._TRIAL_PAUSES", ())
    denial = AclBinding(on, name, "LITERAL", f"User:{name}", "127.0.0.1", operation, "DENY")
    closed.admin.create_acls([denial])[denial].result()
    with pytest.raises(TruingError, match=f"it can log in, but the brokers deny it {operation.title()} on .*{name}"):
        await stack.up(user(password="first", **{role: [name]}))
    await stack.refresh()
    assert "deny it" in stack.state["svc"]["failure"]
    await stack.up(user(password="first", wait=False, **{role: [name]}))


async def test_preview_warns_of_grants_that_will_not_do_what_was_meant(closed, stack, user, topic, name):
    await stack.preview(user(name="alicf", consumes=["in"]))
    assert "User:alicf may read, but may join no consumer group." in warned(stack)
    assert "no SCRAM user of that name; did you mean User:alice?" in warned(stack)
    await stack.preview(topic(acls=[{"principal": f"User:{name}", "operations": ["Read", "Write"]}]))
    assert "may join no consumer group" in warned(stack) and "no SCRAM user" in warned(stack)
    await stack.preview(user(principal="User:*", produces=["in"]))
    assert "to User:*, everyone who can connect" in warned(stack)

    closed.grant("g", f"User:CN={name}", "READ", on="GROUP")
    await stack.preview(user(principal=f"User:CN={name}", consumes=["in"]))
    assert stack.warnings == []
    await stack.preview(user(principal=f"User:CN={name}", groups=["g"]))
    assert "1 of its ACLs exist already" in warned(stack)
    await stack.preview(user(password=UNKNOWN, consumes=["in", UNKNOWN], groups=UNKNOWN), user("b", principal=UNKNOWN))
    assert stack.warnings == []


async def test_a_topics_exclusive_acls_and_a_users_grant_are_refused_in_either_order(closed, stack, user, topic, name):
    exclusive, granting = topic(acls=[]), user(produces=[name])
    with pytest.raises(TruingError, match=r'are exclusive.*acl_ownership="shared"'):
        await stack.preview(exclusive, granting)
    await stack.up(granting)
    with pytest.raises(TruingError, match=r"exclusive, and would remove .* KafkaUser 'svc' declares"):
        await stack.up(granting, exclusive)


@pytest.mark.parametrize(("who", "operation"), [("User:{}", "Write"), ("User:*", "All")])
async def test_a_denial_that_is_added_to_a_topic_fails_the_user_whose_role_it_overrules(
    stack, user, topic, name, who, operation
):
    granting = user(produces=[name])
    await stack.up(topic(), granting)
    denial = {"principal": who.format(name), "operations": [operation], "permissionType": "Deny"}
    with pytest.raises(TruingError, match=r"overrules its grant\. BrokerTopic 'orders' declares that ACL"):
        await stack.preview(topic(acls=[denial], aclOwnership="shared"), granting)
    await stack.preview(topic(acls=[denial | {"operations": ["Read"]}], aclOwnership="shared"), granting)


async def test_a_topic_shares_releases_and_hands_over_its_acls(closed, stack, user, topic, held, name):
    def acls(*operations):
        return [{"principal": f"User:{name}", "operations": list(operations)}]

    closed.grant(name, "User:bob", "READ")
    await stack.up(topic(acls=acls("Read", "Write", "Alter"), aclOwnership="shared"))
    await stack.up(shared := topic(acls=acls("Read", "Write"), aclOwnership="shared"))
    await stack.refresh()
    assert await stack.preview(shared) == {"orders": "same"}
    assert (len(held()), ("User:bob", "READ", "ALLOW") in closed.acls(name)) == (2, True)

    await stack.up(user(produces=[name]), topic(acls=acls("Read"), aclOwnership="shared"))
    await stack.up(user(produces=[name]), topic(acls=acls("Read"), aclOwnership="released"))
    await stack.up(user(produces=[name]), topic())
    assert (len(closed.acls(name)), stack.warnings) == (3, [])
    await stack.up(user(produces=[name]), topic(acls=acls("Write")))
    assert closed.acls(name) == {(f"User:{name}", "WRITE", "ALLOW")}
    await stack.up(user(produces=[name]))
    assert held() == {f"WRITE TOPIC {name}"}


async def test_what_would_lock_our_own_login_out_is_refused(closed, stack, user, topic, name):
    closed.set_password(name, f"{name}-secret")
    own = [{"resourceType": "Cluster", "operations": ["Alter", "DescribeConfigs"]}]
    own += [{"resourceType": "Topic", "name": name, "operations": ["All"]}]
    await stack.up(user(acls=own, password=f"{name}-secret", adopt=True))
    ours = login(closed, name) | {"adopt": True}
    await stack.up(kept := user(acls=own, password=f"{name}-secret", **ours))
    denial = {"resourceType": "Cluster", "operations": ["Describe"], "permissionType": "Deny"}
    cases = [
        (
            [user(acls=own[1:], password=f"{name}-secret", **ours)],
            "would lose Alter, Describe, DescribeConfigs on the cluster",
        ),
        ([kept, user("all", principal="User:*", acls=[denial], **ours)], "would lose Describe on the cluster"),
        ([user(acls=own, password="another", **ours)], "end the password with which Truing itself logs in"),
    ]
    for program, words in cases:
        with pytest.raises(TruingError, match=words):
            await stack.preview(*program)
    with pytest.raises(TruingError, match="end the password"):
        await stack.destroy()
    await stack.refresh()

    # No ACL binds a super user.
    await stack.preview(kept, user("denied", principal="User:admin", acls=[denial], **login(closed, "admin")))


async def test_a_login_that_may_only_read_previews_and_leaves_no_resource_behind(closed, stack, user, name):
    closed.set_password(reader := f"{name}-reader", f"{reader}-secret")
    closed.grant("kafka-cluster", f"User:{reader}", "DESCRIBE", on="BROKER")
    program = user(password="first", groups=["g"], **login(closed, reader))
    assert await stack.preview(program) == {"svc": "create"}
    with pytest.raises(TruingError, match="needs Alter on the cluster"):
        await stack.up(program)
    assert stack.state == {}


async def test_what_a_failed_update_had_yet_to_revoke_is_revoked_by_the_next(
    closed, stack, user, held, name, monkeypatch
):
    from truing.brokers import BrokerUnreachable
    from truing.brokers.kafka.credentials import Credentials

    async def unreachable(*_):
        raise BrokerUnreachable("it is away")

    await stack.up(user(password="first", streamsApp="old", quota={"producerByteRate": 5}))
    with monkeypatch.context() as patch, pytest.raises(TruingError, match="partly applied"):
        patch.setattr(Credentials, "remove", unreachable)
        await stack.up(user(groups=["new"]))
    assert len(held()) == 8 and "first" not in json.dumps(stack.state)
    await stack.up(user(groups=["new"]))
    assert (held(), closed.mechanisms(name)) == ({"READ GROUP new"}, set())


async def test_what_ignore_changes_names_is_left_to_others(closed, stack, user, name, requests):
    program = user(password="first", options={"ignore_changes": ("password",), "secrets": (("password",),)})
    await stack.up(program)
    closed.set_password(name, "rotated-by-a-vault")
    await stack.refresh()
    requests.clear()
    await stack.up(user(password="first", groups=["g"], options={"ignore_changes": ("password",)}))
    assert requests["AlterUserScramCredentials"] == []


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"consumes": ["a*b"]}, r"consumes\[0\] must be a topic's name, a prefix"),
        ({"consumes": "orders"}, "consumes must be a list"),
        ({"groups": ["billing "]}, "no space at either end"),
        ({"principal": "billing"}, "must be Type:name"),
        ({"name": "User:billing"}, "must not start with User:"),
        ({"principal": "Group:ops", "password": "p"}, "only a user has a password"),
        ({"mechanism": "SCRAM-SHA-512"}, "needs a `password`"),
        ({"quota": {"producerByteRate": 0}}, "must be above 0"),
        ({"acls": [{"resourceType": "Topic", "operations": ["Read"]}]}, "name is required"),
        ({"acls": [{"resourceType": "Cluster", "name": "prod", "operations": ["Alter"]}]}, "must be omitted"),
        ({"brokers": ["rivven://127.0.0.1:1"]}, "must be Kafka's"),
    ],
)
async def test_a_mistake_is_named_without_asking_the_brokers(stack, inputs, words):
    with pytest.raises(TruingError, match=words):
        await stack.preview(declare("KafkaUser", "billing", **{"brokers": ["127.0.0.1:1"]} | inputs))
