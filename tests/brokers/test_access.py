import base64
import subprocess
import sys

import pytest

from tests.docs_code import example_code
from truing.brokers import Auth, BrokerAccess, BrokerUnreachable, InvalidAccess, Tls, connect
from truing.brokers.locating import CLIENT_SECRET, access_for, endpoints
from truing.brokers.tls import client_context
from truing.kube.marked_secrets import CREDENTIALS_LABEL


def test_addresses_have_one_spelling():
    access = BrokerAccess(["Rivven://Host:09092", " host:9092, [0:0::1]:1", "[::1]:1"])
    assert access.brokers == ("host:9092", "[::1]:1")
    assert {access} == {BrokerAccess("host:9092,[::1]:1")}


@pytest.mark.parametrize("address", ["", "host", "host:0", "host:65536", "a b:1", "a..b:1", "::1:1", "[1]:1", "h:1/x"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InvalidAccess, match="address"):
        BrokerAccess([address])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: BrokerAccess(["ada:hunter2@host:1"]), "must not hold credentials"),
        (lambda: BrokerAccess(["ada:hunter2,x@host:1"]), "must not hold credentials"),
        (lambda: BrokerAccess(["host:1"], auth=Auth("plain", "ada", "hunter2")), "PLAIN without TLS"),
        (lambda: BrokerAccess(["host:1", "other://host:2"]), "different kinds"),
        (lambda: connect(BrokerAccess(["other://host:2"])), "not a known kind"),
        (lambda: Auth("hunter2", "ada", "x"), "PLAIN or SCRAM-SHA-256"),
        (lambda: Auth("plain", "ada", "hunter2\0"), "NUL"),
        (lambda: Tls(ca="/etc/hunter2.pem"), "not its path"),
        (lambda: Tls(key="-----BEGIN hunter2"), "both or neither"),
        (lambda: client_context(Tls(ca="-----BEGIN hunter2")), "no certificate"),
        (lambda: client_context(Tls(None, "-----BEGIN ", "-----BEGIN hunter2")), "unencrypted key"),
    ],
)
def test_unusable_access_is_explained_without_its_secrets(make, words):
    with pytest.raises(InvalidAccess, match=words) as caught:
        make()
    assert "hunter2" not in str(caught.value)


def test_secrets_stay_out_of_a_repr():
    tls = Tls(None, "-----BEGIN ", "-----BEGIN hunter2")
    assert "hunter2" not in repr(BrokerAccess(["host:1"], tls, Auth("plain", "ada", "hunter2")))


def cluster(status=None, secret=None, **spec):
    annotations = {} if secret is None else {CLIENT_SECRET: secret}
    return {"metadata": {"name": "m", "namespace": "shop", "annotations": annotations}, "spec": spec, "status": status}


REPLICAS = [f"rivven-m-{index}.rivven-m-headless.shop.svc.cluster.local:9092" for index in range(3)]


@pytest.mark.parametrize(
    ("status", "replicas", "found"),
    [
        ({"brokerEndpoints": ["a:1"], "endpoints": {"client": "b:1"}}, 3, ["a:1"]),
        ({"brokerEndpoints": REPLICAS[:2]}, 3, REPLICAS),
        ({"endpoints": {"client": "a:1, b:1"}}, 3, ["a:1", "b:1"]),
        ({"endpoints": {"client": "service:9092"}}, 1, ["service:9092"]),
        ({"endpoints": {"client": "service:9092"}}, 3, REPLICAS),
        ({"endpoints": {"client": "127.0.0.1:1"}}, 3, ["127.0.0.1:1"]),
        (None, 2, REPLICAS[:2]),
        ({"readyReplicas": 0}, 3, []),
    ],
)
def test_every_broker_of_a_cluster_is_found(status, replicas, found):
    assert endpoints(cluster(status, replicas=replicas)) == found


def secret_with(data):
    async def read(namespace, name):
        assert (namespace, name) == ("shop", "login")
        metadata = {"labels": {CREDENTIALS_LABEL: "true"}}
        encoded = {key: base64.b64encode(value.encode("latin-1")) for key, value in (data or {}).items()}
        return data and {"metadata": metadata, "data": encoded}

    return read


async def test_credentials_and_tls_come_from_the_annotated_secret(authority):
    ours = authority.issue("us")
    data = {"username": "ada", "password": "p ", "ca.crt": authority.pem, "tls.crt": ours.cert, "tls.key": ours.key}
    assert await access_for(cluster(secret="login"), secret_with(data)) == BrokerAccess(
        REPLICAS, Tls(authority.pem, ours.cert, ours.key), Auth("SCRAM-SHA-256", "ada", "p ")
    )
    assert await access_for(cluster(), None) == BrokerAccess(REPLICAS)
    assert (await access_for(cluster(tls={"enabled": True}), None)).tls == Tls()
    with pytest.raises(BrokerUnreachable, match="shop/m has no ready broker"):
        await access_for(cluster({"readyReplicas": 0}), None)


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("other/login", None, "bare name of a Secret in namespace shop"),
        ("login", None, "does not exist"),
        ("login", {"token": "x"}, "none of the keys"),
        ("login", {"username": "ada"}, "password must not be empty"),
        ("login", {"password": "\xff"}, "not UTF-8"),
        ("login", {"username": "ada", "password": "p", "mechanism": "PLAIN\n"}, "PLAIN without TLS"),
    ],
)
async def test_a_secret_that_cannot_be_used_is_an_error(name, data, words):
    with pytest.raises(InvalidAccess, match=f"RivvenCluster shop/m.*{words}"):
        await access_for(cluster(secret=name), secret_with(data))


def test_the_example_runs_and_leaks_nothing():
    example = example_code("sdk/broker_client.py")
    result = subprocess.run([sys.executable, "-W", "error", "-c", example], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("12 1\n", "")
