"""The client against a real API server."""

import asyncio
import logging
import sys

import attrs
import pytest
import yaml

from tests.docs_code import example_code
from truing.kube import (
    CONFIG_MAPS,
    CRDS,
    EVENTS,
    LEASES,
    NAMESPACES,
    SECRETS,
    ApiError,
    Client,
    Conflict,
    Connection,
    Forbidden,
    Invalid,
    NotFound,
    Resource,
    Unauthorized,
    connection,
)
from truing.kube.user import User


def named(namespace, name="thing", **fields):
    return {"metadata": {"name": name, "namespace": namespace}, **fields}


async def test_an_object_is_created_changed_and_deleted(kube, namespace):
    created = await kube.create(CONFIG_MAPS, named(namespace, data={"a": "1"}))
    with pytest.raises(Conflict, match="AlreadyExists"):
        await kube.create(CONFIG_MAPS, named(namespace))
    await kube.replace(CONFIG_MAPS, created | {"data": {"a": "2", "b": "2"}})
    with pytest.raises(Conflict):
        await kube.replace(CONFIG_MAPS, created)
    await kube.patch(CONFIG_MAPS, "thing", {"data": {"a": None}}, namespace=namespace)
    await kube.patch(CONFIG_MAPS, "thing", [{"op": "add", "path": "/data/c", "value": "3"}], namespace=namespace)
    assert (await kube.get(CONFIG_MAPS, "thing", namespace=namespace))["data"] == {"b": "2", "c": "3"}
    for precondition in ({"uid": "another"}, {"resource_version": "1"}):
        with pytest.raises(Conflict):
            await kube.delete(CONFIG_MAPS, "thing", namespace=namespace, **precondition)
    await kube.delete(CONFIG_MAPS, "thing", namespace=namespace, uid=created["metadata"]["uid"])
    assert await kube.find(CONFIG_MAPS, "thing", namespace=namespace) is None


async def test_dry_runs_change_nothing(kube, namespace):
    live = await kube.create(CONFIG_MAPS, named(namespace))
    await kube.create(CONFIG_MAPS, named(namespace, "other"), dry_run=True)
    for write in (kube.apply, kube.replace):
        assert (await write(CONFIG_MAPS, named(namespace, data={"a": "1"}), dry_run=True))["data"] == {"a": "1"}
    await kube.patch(CONFIG_MAPS, "thing", {"data": {"a": "1"}}, namespace=namespace, dry_run=True)
    await kube.delete(CONFIG_MAPS, "thing", namespace=namespace, dry_run=True)
    assert await kube.get(CONFIG_MAPS, "thing", namespace=namespace) == live
    assert await kube.find(CONFIG_MAPS, "other", namespace=namespace) is None


async def test_apply_takes_fields_from_another_manager_only_by_force(kube, namespace):
    await kube.apply(CONFIG_MAPS, named(namespace, data={"a": "1"}), field_manager="other")
    with pytest.raises(Conflict) as raised:
        await kube.apply(CONFIG_MAPS, named(namespace, data={"a": "2"}), force=False)
    assert [cause["field"] for cause in raised.value.causes] == [".data.a"]
    applied = await kube.apply(CONFIG_MAPS, named(namespace, data={"a": "2"}))
    assert [entry["manager"] for entry in applied["metadata"]["managedFields"]] == ["truing-client"]


async def test_any_text_is_stored_as_it_was_given(kube, namespace):
    text = "".join(map(chr, range(0x100))) + " \u2028 \u2029 \ufeff\ufffe\uffff \U0001f6b2 \\u0041 / "
    for name, write in {"applied": kube.apply, "created": kube.create}.items():
        assert (await write(CONFIG_MAPS, named(namespace, name, data={"a": text})))["data"] == {"a": text}


async def test_a_name_stays_one_path_segment(kube, namespace):
    roles = Resource("rbac.authorization.k8s.io", "v1", "Role", "roles")
    name = "a:b c?d=é#e+f"
    await kube.apply(roles, named(namespace, name))
    assert (await kube.get(roles, name, namespace=namespace))["metadata"]["name"] == name


async def test_an_unknown_field_is_refused_by_name(kube, namespace):
    for write in (kube.create, kube.apply):
        with pytest.raises(Invalid, match="dta"):
            await write(CONFIG_MAPS, named(namespace, dta={}))


async def test_errors_about_a_secret_hold_none_of_its_values(kube, namespace):
    await kube.create(SECRETS, named(namespace, data={"a": "aHVudGVy"}))
    for write in (
        lambda: kube.patch(SECRETS, "thing", {"dta": {}}, namespace=namespace),
        lambda: kube.patch(SECRETS, "thing", {"data": {"b": "aHVudGVy!"}}, namespace=namespace),
        lambda: kube.apply(SECRETS, named(namespace, stringData={"b": ["aHVudGVy"]})),
        lambda: kube.apply(SECRETS, named(namespace, stringData="aHVudGVy")),
    ):
        with pytest.raises(ApiError) as raised:
            await write()
        assert "aHVudGVy" not in f"{raised.value!r} {vars(raised.value)}"


async def test_a_list_is_paged_and_a_watch_resumes_from_it(kube, namespace):
    await asyncio.gather(*(kube.create(SECRETS, named(namespace, f"s{index}")) for index in range(5)))
    assert [len(page.items) async for page in kube.pages(SECRETS, namespace=namespace, page_size=2)] == [2, 2, 1]
    listing = await kube.list(SECRETS, field_selector=f"metadata.namespace={namespace}", page_size=2)
    assert [(item["apiVersion"], item["kind"]) for item in listing.items] == [("v1", "Secret")] * 5

    await kube.create(SECRETS, named(namespace))
    await kube.patch(SECRETS, "thing", {"stringData": {"a": "1"}}, namespace=namespace)
    await kube.delete(SECRETS, "thing", namespace=namespace)
    events = kube.watch(SECRETS.path(namespace), resource_version=listing.resource_version)
    assert [(await anext(events)).type for _ in range(3)] == ["ADDED", "MODIFIED", "DELETED"]
    await events.aclose()


@pytest.mark.parametrize(("group", "version"), [("absent.test", "v1"), ("", "v1"), ("apps", "v1"), ("apps", "v9")])
async def test_a_kind_that_is_not_served_is_definitely_not_found(kube, group, version):
    resource = Resource(group, version, "Absent", "absents")
    assert await kube.find(resource, "thing") is None
    assert await kube.schema(resource) is None
    with pytest.raises(NotFound, match="is its CRD installed"):
        await kube.resource_for(resource.api_version, "Absent")


@pytest.mark.parametrize("prefix", ["/wrong", "/api", "/apis/apps"])
async def test_a_server_url_with_a_wrong_prefix_is_never_not_found(kube, prefix):
    async with Client(attrs.evolve(kube.connection, server=kube.connection.server + prefix)) as client:
        with pytest.raises(ApiError, match="not from a Kubernetes API"):
            await client.find(CONFIG_MAPS, "thing")


async def test_discovery_schemas_status_and_warnings_follow_a_new_crd(kube, sandbox, namespace, caplog):
    bells = Resource(f"{namespace}.test", "v1", "Bell", "bells")
    count = {"type": "object", "properties": {"count": {"type": "integer"}}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": count, "status": count}}}
    version = {"served": True, "schema": schema, "subresources": {"status": {}}}
    versions = [
        version | {"name": "v1", "storage": True, "deprecated": True, "deprecationWarning": 'use "v2", please'},
        version | {"name": "v2", "storage": False},
    ]
    spec = {"group": bells.group, "scope": "Namespaced", "names": {"kind": "Bell", "plural": "bells"}}
    crd = {"apiVersion": CRDS.api_version, "kind": CRDS.kind, "metadata": {"name": f"bells.{bells.group}"}}

    before = await kube.discover()
    assert {CONFIG_MAPS, CRDS, EVENTS, LEASES, NAMESPACES, SECRETS} <= {served.resource for served in before.resources}
    with pytest.raises(NotFound):
        await kube.resource_for(bells.api_version, "Bell")
    await asyncio.to_thread(sandbox.install_crds, [crd | {"spec": spec | {"versions": versions}}])

    assert await kube.resource_for(bells.api_version, "Bell") == bells
    catalog = await kube.discover(refresh=True)
    (served,) = (served for served in catalog.preferred() if served.resource.group == bells.group)
    assert (served.resource.version, catalog.preferred_versions[bells.group]) == ("v2", "v2")
    assert "watch" in served.verbs
    assert served.subresources == {"status"}
    properties = (await kube.schema(bells))["properties"]
    assert properties["spec"] == count
    assert properties["metadata"]["properties"]["name"]["type"] == "string"

    with caplog.at_level(logging.WARNING, "truing.kube"):
        await kube.apply(bells, named(namespace, spec={"count": 2**63 - 1}))
        bell = await kube.apply(bells, named(namespace, status={"count": 1}), subresource="status")
    assert (bell["spec"], bell["status"]) == ({"count": 2**63 - 1}, {"count": 1})
    assert caplog.messages == ['the API server warns: use "v2", please']
    with pytest.raises(Invalid, match="cuont"):
        await kube.apply(bells, named(namespace, spec={"cuont": 1}))


async def test_impersonation_reaches_the_server(sandbox):
    document = yaml.safe_load(sandbox.kubeconfig.read_text())
    extra = {"example.com/team": ["a", "b"]}
    document["users"][0]["user"] |= {"as": "ann", "as-uid": "7", "as-groups": ["one", "two"], "as-user-extra": extra}
    async with Client(Connection.load(yaml.safe_dump(document))) as client:
        reviews = Resource("authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews", namespaced=False)
        seen = (await client.create(reviews, {}))["status"]["userInfo"]
        assert seen == {"username": "ann", "uid": "7", "groups": ["one", "two", "system:authenticated"], "extra": extra}
        with pytest.raises(Forbidden, match='User "ann" cannot get resource "secrets"'):
            await client.find(SECRETS, "thing")


async def test_a_wrong_token_is_unauthorized(kube):
    async with Client(attrs.evolve(kube.connection, user=User(token="wrong"), files=())) as client:
        with pytest.raises(Unauthorized):
            await client.find(SECRETS, "thing")


async def test_a_pods_service_account_token_logs_in(kube, namespace, tmp_path, monkeypatch):
    accounts = Resource("", "v1", "ServiceAccount", "serviceaccounts")
    await kube.create(accounts, named(namespace))
    issued = await kube.request("POST", accounts.path(namespace, "thing", "token"), body={"spec": {}})
    for name, text in {
        "token": issued["status"]["token"],
        "ca.crt": kube.connection.ca,
        "namespace": namespace,
    }.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(connection, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", kube.connection.server.rpartition(":")[2])
    async with Client(Connection.in_cluster()) as client:
        with pytest.raises(Forbidden, match=f'serviceaccount:{namespace}:thing.*in the namespace "{namespace}"'):
            await client.get(SECRETS, "thing")


def test_the_examples_run_and_leave_nothing_unclosed(sandbox, namespace):
    code = "\n".join(example_code(f"sdk/kube_{name}.py") for name in ("requests", "watch", "transport"))
    code = code.replace('"default"', repr(namespace)).replace("/default/", f"/{namespace}/")
    result = sandbox.run(sys.executable, "-W", "always::ResourceWarning", "-c", code)
    assert result.stderr == ""
    assert result.stdout.splitlines() == ["{'colour': 'green'} 1", "ADDED settings", "ADDED recorded"]


async def test_requests_share_a_connection_until_it_dies_silently(sandbox):
    async def relay(reader, writer):
        async def pipe(source, sink):
            while data := await source.read(1 << 16):
                if writer not in dead:
                    sink.write(data)
            sink.close()

        accepted.append(writer)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", int(real.server.rpartition(":")[2]))
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer), return_exceptions=True)

    real, accepted, dead = Connection.load(sandbox.kubeconfig), [], []
    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        relayed = attrs.evolve(real, server=f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        async with Client(relayed) as client:
            await asyncio.gather(*(client.get(NAMESPACES, "default") for _ in range(20)))
            assert len(accepted) == 1
            dead += accepted
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.get(NAMESPACES, "default"), 0.2)
            await client.get(NAMESPACES, "default")
            assert len(accepted) == 2


async def test_a_shared_connection_is_not_used_for_another_certificate(sandbox, tmp_path):
    async def user_in(name):
        path.write_text(sandbox.kubeconfig_for(name).read_text())
        review = await client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={})
        return review["status"]["userInfo"]["username"]

    (path := tmp_path / "config").write_text(sandbox.kubeconfig_for("ann").read_text())
    async with Client(Connection.load(path)) as client:
        assert [await user_in("ann"), await user_in("robert")] == ["ann", "robert"]
