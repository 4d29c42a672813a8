"""python -m tests.stored_formats.record NAME: keeps what today's code stores, under releases/NAME.

Run it when a stored format changes. The earlier folders stay, and are never edited.
"""

import json
import sys
from pathlib import Path

from truing.testing import Sandbox

RELEASES = Path(__file__).with_name("releases")
FRONTS = {"dynamic": "pulumi_truing", "native": "pulumi_truing.native"}
KINDS = "rivventopics,gitproviders,gitbranches,kubeproviders,gittargets,watchrules"

_PROGRAM = """\
import os

import pulumi
from {front} import *

orders = Topic("orders", cluster_ref="main", partitions=12, config={{"cleanup_policy": "compact"}})
topics = {{"a": {{}}, "b": {{"partitions": 4}}}}
tenants = TopicSet("tenants", cluster_ref="main", defaults={{"partitions": 2}}, topics=topics)
BrokerTopic("audit", brokers=[os.environ["TRUING_BROKERS"]], topic_labels={{"key": pulumi.Output.secret("hush")}})

grant = {{"consumer_namespaces": {{"from_": "Same"}}, "branch_patterns": ["main"]}}
repository = GitProvider("repository", url=os.environ["GIT_URL"], allowed_git_branches=[grant])
branch = GitBranch("main", git_provider_ref=repository, branch="main")
target = GitTarget("live", git_branch_ref=branch, kube_provider_ref=KubeProvider("here", in_cluster={{}}), path="live")
rules = [{{"resources": ["rivventopics"]}}]
WatchRule("topics", pulumi.ResourceOptions(depends_on=[orders, tenants]), git_target_ref=target, rules=rules)
"""


class Scene:
    """A project called `stored`, with a backend and a Git remote of its own."""

    def __init__(self, sandbox, folder, program):
        self.sandbox, self.folder, self.remote = sandbox, folder, folder / "remote.git"
        (folder / "backend").mkdir(parents=True)
        (folder / "Pulumi.yaml").write_text("name: stored\nruntime: python\n")
        (folder / "__main__.py").write_text(program)
        self._env = {
            "PULUMI_BACKEND_URL": (folder / "backend").as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": "not-a-secret",
            "GIT_URL": self.remote.as_uri(),
        }
        self.run("git", "init", "--quiet", "--bare", "--initial-branch=main", self.remote)
        self.run("pulumi", "stack", "init", "dev")

    def run(self, *argv, **options):
        return self.sandbox.run(*argv, cwd=self.folder, env=self._env, **options).stdout

    def git(self, *args):
        return self.run("git", "--git-dir", self.remote, *args)

    def objects(self):
        return json.loads(self.sandbox.kubectl("get", KINDS, "-o", "json"))["items"]

    def particulars(self):
        """What differs from one sandbox to the next, by the word that stands for it in the files."""
        cluster = json.loads(self.sandbox.kubectl("get", "namespace", "kube-system", "-o", "json"))
        uids = {f"{each['kind']}/{each['metadata']['name']}": each["metadata"]["uid"] for each in self.objects()}
        known = {"remote": self.remote.as_uri(), "broker": self.sandbox.broker_addresses[0]}
        return {f"@{name}@": value for name, value in (known | uids | {"cluster": cluster["metadata"]["uid"]}).items()}


def _record(scene, kept):
    def keep(name, data):
        text = json.dumps(data, indent=1) + "\n"
        for word, value in particulars.items():
            text = text.replace(value, word)
        (kept / name).write_text(text.replace(str(scene.folder), ""))

    kept.mkdir(parents=True)
    (kept / "program.txt").write_text((scene.folder / "__main__.py").read_text())
    plan = json.loads(scene.run("truing", "preview", "--format", "json"))
    scene.run("pulumi", "up", "--yes", "--skip-preview")
    particulars = scene.particulars()
    state = json.loads(scene.run("pulumi", "stack", "export"))
    for resource in state["deployment"]["resources"]:
        resource.pop("sourcePosition", None)
    state["deployment"]["manifest"].pop("plugins", None)
    keep("state.json", state)
    keep("plan.json", plan | {"warnings": []})  # they say where the plugin is
    objects = [{key: each[key] for key in ("apiVersion", "kind", "metadata", "spec")} for each in scene.objects()]
    for each in objects:
        each["metadata"] = {key: each["metadata"][key] for key in ("name", "namespace", "annotations")}
    keep("objects.json", objects)
    (kept / "mirror").mkdir()
    scene.git("--work-tree", kept / "mirror", "checkout", "main", "--", ".")
    scene.run("pulumi", "destroy", "--yes", "--skip-preview")


if __name__ == "__main__":
    with Sandbox() as running:
        for name, front in FRONTS.items():
            program = _PROGRAM.format(front=front)
            _record(Scene(running, running.directory / name, program), RELEASES / sys.argv[1] / name)
