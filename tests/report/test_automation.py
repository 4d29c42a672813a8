"""Inline programs on the real Pulumi CLI and API server, with stand-in brokers."""

import asyncio
import copy
import json
import random

import pulumi
from pulumi import automation as auto

from pulumi_truing import BrokerTopic, Topic, automation
from tests.docs_code import blocks
from tests.provider.objects import fill
from truing.brokers import BrokerAccess, connect
from truing.brokers.rivven import messages as wire
from truing.testing.broker import StandInBroker

DAY = 86_400_000
ROUNDS, RESOURCES = 2, 48
EDITS = ["none", "grow", "shrink", "retention", "label", "setting", "rename", "move", "keep", "remove", "add", "meddle"]


class World:
    """A random program, and what is really there: read from the servers, never from Pulumi."""

    def __init__(self, sandbox, namespace, broker, seed):
        self.sandbox, self.namespace, self.broker, self.random = sandbox, namespace, broker, random.Random(seed)
        self.declared, self.count = {}, 0
        for _ in range(RESOURCES):
            self.add()

    def program(self):
        for resource, (kind, retained, inputs) in copy.deepcopy(self.declared).items():
            opts = pulumi.ResourceOptions(retain_on_delete=retained)
            if kind == "Topic":
                cluster = {"name": "main", "namespace": "default"}
                Topic(resource, opts, namespace=self.namespace, cluster_ref=cluster, wait=False, **inputs)
            else:
                BrokerTopic(resource, opts, brokers=[self.broker.address], **inputs)

    def fresh(self):
        self.count += 1
        return f"t{self.count}"

    def add(self):
        inputs = {"name": self.fresh(), "partitions": 4, "config": {"retention_ms": 7 * DAY}, "allow_data_loss": True}
        self.declared[self.fresh()] = [self.random.choice(["Topic", "BrokerTopic"]), False, inputs]

    def edit(self):
        edits = (EDITS * len(self.declared))[: len(self.declared)]
        self.random.shuffle(edits)
        for resource, edit in zip(list(self.declared), edits, strict=True):
            kind, retained, inputs = self.declared[resource]
            if edit == "grow":
                inputs["partitions"] += self.random.randint(1, 3)
            elif edit == "shrink" and not retained:
                inputs["partitions"] -= 1
            elif edit == "retention":
                inputs["config"]["retention_ms"] = self.random.randint(1, 14) * DAY
            elif edit == "label" and kind == "Topic":
                inputs["labels"] = {"team": self.fresh()}
            elif edit == "setting":
                inputs["adopt"] = not inputs.get("adopt")
            elif edit == "rename":
                inputs["name"] = self.fresh()
            elif edit == "move":
                self.declared[self.fresh()] = self.declared.pop(resource)
                inputs["adopt"] = True
            elif edit == "keep":
                self.declared[resource][1] = True
            elif edit == "remove":
                del self.declared[resource]
            elif edit == "add":
                self.add()
            elif edit == "meddle" and kind == "Topic":  # so that what is live, not state, must be the old value
                patch = json.dumps({"spec": {"config": {"retentionMs": 30 * DAY}}})
                self.sandbox.kubectl(
                    "patch", "rivventopic", inputs["name"], "-n", self.namespace, "--type=merge", "-p", patch
                )
                inputs["partitions"] += 1

    def observe(self):
        """Each thing's identity and fields. A broker's topic has no UID, so its deletions so far stand for one."""
        seen = asyncio.run(self._on_brokers())
        for item in json.loads(self.sandbox.kubectl("get", "rivventopics", "-n", self.namespace, "-o", "json"))[
            "items"
        ]:
            fields = {
                "partitions": item["spec"]["partitions"],
                "config.retention_ms": item["spec"]["config"]["retentionMs"],
            }
            team = item["metadata"].get("labels", {}).get("team")
            seen["Topic", item["metadata"]["name"]] = item["metadata"]["uid"], fields | {"labels.team": team}
        return seen

    async def _on_brokers(self):
        client, seen = connect(BrokerAccess([self.broker.address])), {}
        for name in await client.list_topics():
            state, deletions = await client.describe(name), self.broker.writes.count(wire.DeleteTopic(name))
            retention = int(state.copies[0].config["retention.ms"])
            seen["BrokerTopic", name] = (
                deletions,
                {"partitions": state.partitions, "config.retention_ms": retention},
            )
        await client.close()
        return seen


def done(before, after):
    effects = {(*key, "destroyed") for key in before if key not in after or after[key][0] != before[key][0]}
    for key, (identity, fields) in after.items():
        if key not in before or before[key][0] != identity:
            effects.add((*key, "made"))
        else:
            old = before[key][1]
            effects |= {(*key, path, old[path], value) for path, value in fields.items() if value != old[path]}
    return effects


def listed(plan):
    effects = set()
    for entry in plan.entries:
        key = entry.kind, entry.name.rpartition("/")[2]
        if entry.operation in ("create", "replace"):
            effects.add((*key, "made"))
        if entry.operation in ("delete", "replace") and entry.risk == "data-loss":
            name = next((change.old for change in entry.changes if change.path == "name"), key[1])
            effects.add((entry.kind, name, "destroyed"))
        if entry.operation in ("update", "adopt"):
            written = [change for change in entry.changes if change.path != "allow_data_loss"]
            effects |= {(*key, change.path, change.old, change.new) for change in written}
    return effects


def test_what_preview_lists_is_exactly_what_up_then_does(in_sandbox, sandbox, namespace):
    with StandInBroker() as broker:
        world, operations = World(sandbox, namespace, broker, seed=6), set()
        stack = auto.create_stack("dev", project_name=namespace, program=world.program)
        for round_ in range(ROUNDS + 1):
            if round_:
                world.edit()
            before, previewed = world.observe(), []
            plan = automation.up(stack, on_plan=lambda _, seen=previewed: seen.append(world.observe()))
            assert previewed == [before]
            assert listed(plan) == done(before, world.observe())
            operations |= {(entry.kind, entry.operation) for entry in plan.entries}
        assert operations == {(kind, each) for kind in ("Topic", "BrokerTopic") for each in automation.Operation}


def test_the_manuals_programs_run_and_an_inline_stack_is_refreshed_and_destroyed(in_sandbox, monkeypatch, capsys):
    async def on_broker(action):
        client = connect(BrokerAccess([broker.address]))
        await action(client)
        await client.close()

    with StandInBroker() as broker:
        monkeypatch.setenv("TRUING_BROKERS", broker.address)
        manual, (applying, retiring) = {}, blocks("docs/tasks/automation.md", "python")
        exec(applying, manual)
        assert "Create BrokerTopic orders" in capsys.readouterr().out
        assert broker.topics == {"orders": 12, "drafts": 1}
        stack, result = manual["stack"], manual["result"]
        assert (result, result.applied, result.outputs["topic"].value) == (manual["plan"], result.entries, "orders")

        asyncio.run(on_broker(lambda client: fill(client, "orders")))
        monkeypatch.setenv("TRUING_ALLOW_DATA_LOSS", "*")  # which the argument replaces
        exec(retiring, manual)
        assert capsys.readouterr().out.startswith("orders: refused: The topic holds 2 messages")
        assert broker.topics == {"orders": 12, "drafts": 1}

        monkeypatch.delenv("TRUING_ALLOW_DATA_LOSS")
        orders = [each.urn for each in result.entries if each.name == "orders"]
        gone = automation.destroy(stack, target=orders, allow_data_loss=["orders"])
        assert ([each.name for each in gone.applied], broker.topics) == (["orders"], {"drafts": 1})

        asyncio.run(on_broker(lambda client: client.delete("drafts")))
        automation.refresh(stack)
        assert [each["type"] for each in stack.export_stack().deployment["resources"] if "truing" in each["type"]] == []
        assert (stack.workspace.program, stack.workspace.env_vars) == (manual["program"], {})
