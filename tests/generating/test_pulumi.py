"""Generated packages under the real Pulumi CLI."""

import json
import shutil

import pytest
import yaml

from tests.generating.packages import BARE, ODD, ODD_NAMES, SCHEMALESS, generate
from tests.provider.pulumi_project import Project
from tests.upstream_data import upstream
from truing.testing.waiting import eventually

pytestmark = pytest.mark.xdist_group("generated packages")
FOLDERS = ["crds", "rivven/crds", "gitops-reverser/august/crds", "gitops-reverser/current/crds"]
RULE = {"rules": [{"resources": ["nodes"], "apiGroups": [""]}]}
NAMED = {"name": "main"}
# By the folder of its CRD.
SPECS = {
    "crds": {
        "Certificate": {"secretName": "tls", "issuerRef": NAMED, "dnsNames": ["a.example"], "isCA": False},
        "HTTPRoute": {"parentRefs": [NAMED], "rules": [{"backendRefs": [NAMED | {"port": 80}], "matches": [{}]}]},
        "Kafka": {
            "kafka": {
                "listeners": [{"name": "tls", "port": 9093, "type": "internal", "tls": True}],
                "config": {"log.retention.ms": 604800000, "auto.create.topics.enable": False, "ratio": 0.5},
                "jvmOptions": {"-Xmx": "1g", "-XX": {"UseG1GC": "true"}},
            },
            "entityOperator": {
                "topicOperator": {"resources": {"requests": {"cpu": 1, "memory": "2Gi"}}},
                "userOperator": {},
            },
        },
        "KafkaTopic": {"partitions": 3, "config": {"retention.ms": "-1", "cleanup.policy": ["compact"]}},
        "KafkaUser": {"authentication": {"type": "tls"}, "quotas": {"controllerMutationRate": 1.5}},
    },
    "rivven": {
        "RivvenCluster": {
            "replicas": 1,
            "labels": {"a": "b"},
            "tolerations": [{"operator": "Exists"}],
            "pdb": {"minAvailable": 1},
        },
        "RivvenTopic": {"clusterRef": NAMED, "config": {"cleanupPolicy": "compact"}, "acls": []},
    },
    "august": {
        "ClusterProvider": {"allowedNamespaces": {"names": ["shop"]}},
        "ClusterWatchRule": RULE | {"targetRef": NAMED | {"namespace": "shop"}},
        "GitProvider": {"url": "https://git.example/a.git", "allowedBranches": ["*"], "push": {}},
        "GitTarget": {"providerRef": NAMED, "branch": "main", "path": "live"},
        "WatchRule": RULE | {"targetRef": NAMED},
    },
    "current": {
        "ClusterWatchRule": RULE | {"gitTargetRef": NAMED | {"namespace": "shop"}},
        "GitBranch": {"gitProviderRef": NAMED, "branch": "main"},
        "GitProvider": {"url": "https://git.example/a.git"},
        "GitTarget": {"gitBranchRef": NAMED, "kubeProviderRef": NAMED, "path": "live"},
        "KubeProvider": {"inCluster": {}},
        "WatchRule": RULE | {"gitTargetRef": NAMED},
    },
}
ODD_SPEC = {
    **{name: f"is {name}" for name in (*ODD_NAMES, "name", "specName", "wait", "id", "urn", "opts", "uid", "brokers")},
    "labels": {"__address__": "a", "camelCase": "b"},
    "nested": dict.fromkeys(ODD_NAMES, ""),
    "port": "http",
    "source": {"git": "x"},
    "values": {"snake_case": {"camelCase": [1, 2.5, {}, []], "__name__": True}},
    "anything": [1],
    "partly": {"maxCount": 0, "other_key": "x"},
    "embedded": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": NAMED},
    "marker": {},
    "ratio": 3,
    "letters": "é",
    "byZone": {"euWest": {"maxCount": 1}},
}


def upstream_crds():
    """Under groups of their own, since the sandbox serves some of these kinds already."""
    for folder, label in zip(FOLDERS, SPECS, strict=True):
        for file in sorted(upstream(folder).rglob("*.yaml")):
            crd = yaml.load(file.read_text(), yaml.CSafeLoader)
            group = crd["spec"]["group"] = f"{label}.upstream.example"
            crd["metadata"] = {"name": f"{crd['spec']['names']['plural']}.{group}"}
            yield crd, {"spec": SPECS[label][crd["spec"]["names"]["kind"]]}


def check_against_kubectl(sandbox, project, cases):
    """Each object is applied with kubectl, and under another name by the program that `truing import` writes for it."""
    crds, name = [crd for crd, _ in cases], project.namespace
    sandbox.install_crds(crds)
    package = generate(project.folder, *crds, out="kinds")

    def manifests(name):
        return "\n".join(
            json.dumps(
                {"apiVersion": f"{crd['spec']['group']}/{version}", "kind": crd["spec"]["names"]["kind"], **body}
                | {"metadata": {"name": name, "namespace": project.namespace}}
            )
            for crd, body in cases
            for version in [next(each["name"] for each in crd["spec"]["versions"] if each["storage"])]
        )

    def stored(name):
        items = json.loads(sandbox.kubectl("get", "-f-", "-o=json", input=manifests(name)))["items"]
        return [{key: value for key, value in each.items() if key != "metadata"} for each in items]

    sandbox.kubectl("apply", "--server-side", "-f-", input=manifests(f"{name}-applied"))
    (project.folder / "objects.json").write_text(manifests(name))
    program = sandbox.run("truing", "import", "--package=kinds", "objects.json", cwd=project.folder).stdout
    program = program.replace("adopt=True", "wait=False")
    front = "kinds.native" if project.is_native else "kinds"
    (project.folder / "__main__.py").write_text(program.replace("from kinds ", f"from {front} "))
    project.up()
    assert stored(name) == stored(f"{name}-applied")
    assert project.truing("preview", "--fail-on=change").entries == ()

    shutil.rmtree(package.folder)
    (project.folder / "__main__.py").write_text("raise SystemExit('there is no program')")
    project.refresh("--expect-no-changes")
    project.destroy()
    assert sandbox.kubectl("get", "-f-", "--ignore-not-found", input=manifests(name)) == ""
    sandbox.kubectl("delete", "--wait=false", "crd", *(crd["metadata"]["name"] for crd in crds))
    # This also renews kubectl's cache, which would lead a later test's `watchrules` to one of these groups.
    eventually(lambda: "upstream.example" not in sandbox.run("kubectl", "api-resources", check=False).stdout)


@pytest.mark.parametrize("front", ["pulumi_truing", "pulumi_truing.native"], ids=["dynamic", "native"])
def test_objects_are_stored_as_kubectl_stores_them_and_outlive_their_package(sandbox, namespace, tmp_path, front):
    """The fronts share the work: each has the odd kinds, and half of upstream's."""
    project = Project(sandbox, tmp_path, namespace, front=front)
    odd = [(ODD, {"spec": ODD_SPEC, "data": {"a": "b"}}), (SCHEMALESS, {"spec": {"any_key": {"camelCase": 1}}})]
    own = json.loads(json.dumps([*odd, (BARE, {"rules": ["a"]})]).replace("example.com", f"{namespace}.example"))
    cases = list(upstream_crds())
    assert len(cases) == 18
    check_against_kubectl(sandbox, project, [*own, *cases[project.is_native :: 2]])
