"""A Pulumi project in a sandbox, reached only through commands and the SDK, so that any release can play in it."""

import asyncio
import json

from truing.brokers import BrokerAccess, ClusterClients
from truing.brokers.planning import WantedTopic, plan_topic

KINDS = "rivventopics,gitproviders,gitbranches,kubeproviders,gittargets,watchrules"


class Scene:
    """A project called `stored`, with a backend and a Git remote of its own."""

    def __init__(self, sandbox, folder, program):
        self.sandbox, self.folder, self.remote = sandbox, folder, folder / "remote.git"
        (folder / "backend").mkdir(parents=True)
        (folder / "Pulumi.yaml").write_text("name: stored\nruntime: python\n")
        self.write(program)
        self._env = {
            "PULUMI_BACKEND_URL": (folder / "backend").as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": "not-a-secret",
            "GIT_URL": self.remote.as_uri(),
        }
        self.brokers = {"rivven": sandbox.broker_addresses[0]}
        if kafka := sandbox.env.get("TRUING_KAFKA"):
            self.brokers["kafka"] = kafka
        self.run("git", "init", "--quiet", "--bare", "--initial-branch=main", self.remote)
        self.run("pulumi", "stack", "init", "dev")

    def write(self, program):
        (self.folder / "__main__.py").write_text(program)

    def run(self, *argv, env=None, **options):
        return self.attempt(*argv, env=env, check=True, **options).stdout

    def attempt(self, *argv, env=None, check=False, **options):
        return self.sandbox.run(*argv, cwd=self.folder, env=self._env | (env or {}), check=check, **options)

    def git(self, *args, **options):
        return self.run("git", "--git-dir", self.remote, *args, **options)

    def objects(self):
        return json.loads(self.sandbox.kubectl("get", KINDS, "-o", "json", "--show-managed-fields"))["items"]

    def on(self, brokers, action):
        async def act():
            async with ClusterClients() as clients:
                return await action(clients.get(BrokerAccess([self.brokers[brokers]])))

        return asyncio.run(act())

    def put_topic(self, brokers, name, partitions=3, config=None, messages=0):
        """Gives a topic these partitions and overrides, and adds messages."""

        async def put(client):
            given = config or {}
            keys = client.capabilities.config_keys
            fields = {keys[key].field: value for key, value in given.items() if key in keys and keys[key].field}
            custom = {key: value for key, value in given.items() if key not in keys or not keys[key].field}
            wanted = WantedTopic(name=name, partitions=partitions, fields=fields, custom=custom)
            await client.apply(plan_topic(wanted, await client.describe(name), client.capabilities))
            for number in range(messages):
                await client.publish(name, b"message %d" % number)

        self.on(brokers, put)

    def topics(self):
        """What the brokers hold, as the arguments of `put_topic`."""

        async def held(client):
            found = {}
            for name in sorted(await client.list_topics()):
                (copy,) = (await client.describe(name)).copies
                config = {key: copy.config[key] for key in sorted(copy.overridden)}
                found[name] = {"partitions": copy.partitions, "config": config}
                found[name]["messages"] = await client.count_messages(name)
            return found

        return {brokers: self.on(brokers, held) for brokers in self.brokers}

    def particulars(self):
        """What differs from one sandbox to the next, by the word that stands for it in the files."""

        async def ids(client):
            topics = {f"kafka/{name}": (await client.describe(name)).topic_id for name in await client.list_topics()}
            return topics | {"kafka": self.brokers["kafka"], "kafka-cluster": await client.cluster_id()}

        cluster = json.loads(self.sandbox.kubectl("get", "namespace", "kube-system", "-o", "json"))
        known = {
            "remote": self.remote.as_uri(),
            "broker": self.brokers["rivven"],
            "cluster": cluster["metadata"]["uid"],
        }
        for each in (
            *self.objects(),
            *json.loads(self.sandbox.kubectl("get", "rivvenclusters", "-o", "json"))["items"],
        ):
            known[f"{each['kind']}/{each['metadata']['name']}"] = each["metadata"]["uid"]
        known |= self.on("kafka", ids) if "kafka" in self.brokers else {}
        return {f"@{name}@": value for name, value in known.items()}
