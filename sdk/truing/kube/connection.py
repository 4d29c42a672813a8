"""Which cluster to talk to, and as whom."""

import base64
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import attrs

from truing.kube.errors import KubeconfigError, NoCluster, UnsafeFeature, UnsafeKubeconfig
from truing.kube.kubeconfig import Section, Selection, parse, parse_file, read_file, select
from truing.kube.proxies import is_loopback, proxy_from_environment
from truing.kube.resource import Json
from truing.kube.user import User
from truing.kube.yaml_scalars import decode_base64
from truing.saved_text import decode_saved

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
MAX_UNTRUSTED_BYTES = 1 << 20

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----")


@attrs.frozen(kw_only=True)
class Connection:
    """A server, how to trust it, and where the credentials come from. Making one uses no network."""

    server: str
    context: str = ""
    namespace: str = "default"
    ca: str = attrs.field(default="", repr=False)
    insecure: bool = False
    tls_server_name: str = ""
    proxy: str = attrs.field(default="", repr=False)
    user: User = attrs.field(factory=User, repr=False, hash=False)
    files: tuple[Path, ...] = ()
    """The kubeconfig files, which are read again for new credentials when they change."""

    @property
    def ca_fingerprint(self) -> str:
        """SHA-256, in hex, of the CA certificates, whatever their order and line ends. Empty without a CA."""
        bodies = sorted({b"".join(body.split()) for body in _CERTIFICATE.findall(self.ca.encode())})
        return hashlib.sha256(b"".join(map(base64.b64decode, bodies))).hexdigest() if bodies else ""

    @classmethod
    def load(
        cls, kubeconfig: str | Path | Sequence[str | Path] | None = None, *, context: str | None = None
    ) -> "Connection":
        """From a path, a list of paths, or YAML or JSON text; by default $KUBECONFIG, ~/.kube/config or the Pod.

        Credentials are read again when their file changes, and once after a 401. Exec plugins are supported. An `oidc`
        token is not refreshed, an encrypted key is refused, and an `http://` server gets credentials only on loopback.
        """
        if isinstance(kubeconfig, str) and _is_text(kubeconfig):
            return _connection(select([parse(kubeconfig, "the given kubeconfig", Path.cwd())], context))
        if listed := _paths(kubeconfig or os.environ.get("KUBECONFIG", "")):
            # As in kubectl, a list may name files that are not there. If none is, reading the first says so.
            files = [path for path in listed if _exists(path)] or listed[:1]
        elif _exists(default := _paths("~/.kube/config")[0]):
            files = [default]
        elif os.environ.get("KUBERNETES_SERVICE_HOST") and not context:
            return cls.in_cluster()
        else:
            raise NoCluster(f"no cluster is configured: set KUBECONFIG, or create {default}")
        return _connection(select([parse_file(path) for path in files], context), tuple(files))

    @classmethod
    def load_untrusted(
        cls,
        kubeconfig: str | bytes,
        *,
        context: str | None = None,
        allow_exec: bool = False,
        allow_insecure_tls: bool = False,
    ) -> "Connection":
        """From text that someone else wrote, which may not run a program, read a file or turn TLS checks off.

        It does not restrict which server or proxy the text names.
        """
        where = "the kubeconfig"
        if len(kubeconfig) > MAX_UNTRUSTED_BYTES:
            raise KubeconfigError(f"{where} is larger than {MAX_UNTRUSTED_BYTES >> 20} MiB")
        text = kubeconfig if isinstance(kubeconfig, str) else decode_saved(kubeconfig)
        selection = select([parse(text, where, Path.cwd(), aliases=False)], context)
        cluster, user = selection.cluster, selection.user
        _refuse(cluster, "file-reference", "certificate-authority")
        _refuse(user, "file-reference", "tokenFile", "client-certificate", "client-key")
        if not allow_exec:
            _refuse(user, "exec", "exec")
            _refuse(user, "auth-provider", "auth-provider")
        if not allow_insecure_tls:
            _refuse(cluster, "insecure-tls", "insecure-skip-tls-verify")
            if _server(cluster).scheme != "https":
                raise UnsafeKubeconfig(f"{cluster.where}: the server must use https", "insecure-tls")
        return _connection(selection)

    @classmethod
    def in_cluster(cls) -> "Connection":
        """The cluster that this Pod runs in, as its service account."""
        token, ca, namespace = (SERVICE_ACCOUNT / name for name in ("token", "ca.crt", "namespace"))
        host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
        problem = f"cannot use the Pod's service account in {SERVICE_ACCOUNT}"
        if not (host and port):
            raise KubeconfigError(f"{problem}: KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set")
        if not _exists(token):
            raise KubeconfigError(f"{problem}: its token file does not exist")
        if not read_file(token, "the service account's file").strip():
            raise KubeconfigError(f"{problem}: its token file is empty")
        server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
        return cls(
            server=server,
            namespace=decode_saved(read_file(namespace, "the namespace")).strip() if _exists(namespace) else "default",
            ca=_certificates(read_file(ca, "the CA file"), str(ca)),
            proxy=_proxy("", urlsplit(server)),
            user=User(token=token),
        )


def _is_text(kubeconfig: str) -> bool:
    return "\n" in kubeconfig.strip() or kubeconfig.lstrip("\ufeff \t\r\n").startswith("{")


def _paths(given: str | Path | Sequence[str | Path]) -> list[Path]:
    if isinstance(given, str):
        given = given.strip().split(os.pathsep) if ": " not in given else [given]
    names = [given] if isinstance(given, Path) else given
    # os.path never raises: Path.expanduser does without a home directory, and Path.exists on a long name.
    return list(dict.fromkeys(Path(os.path.expanduser(name)).absolute() for name in names if name))  # noqa: PTH111


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110


def _refuse(section: Section, feature: UnsafeFeature, *keys: str) -> None:
    for key in keys:
        if section.fields.get(key):
            advice = "embed the content" if feature == "file-reference" else "use a CA, and a token or a certificate"
            raise UnsafeKubeconfig(f"{section.where}: {key} is not allowed here; {advice}", feature)


def _connection(selection: Selection, files: tuple[Path, ...] = ()) -> Connection:
    cluster = selection.cluster
    server = _server(cluster)
    bundle = cluster.data("certificate-authority-data")
    if not bundle and (path := cluster.path("certificate-authority")):
        bundle = read_file(path, "the CA file")
    insecure = cluster.flag("insecure-skip-tls-verify")
    if bundle and insecure:
        raise cluster.error("give a certificate authority or insecure-skip-tls-verify, not both")
    user = User.of(selection.user, _cluster_info(cluster, bundle))
    if server.scheme == "http" and not is_loopback(server.hostname or ""):
        user = User(impersonation=user.impersonation)  # as in kubectl, credentials never cross a network in clear
    return Connection(
        server=server.geturl().rstrip("/"),
        context=selection.name,
        namespace=selection.context.text("namespace") or "default",
        ca=_certificates(bundle, cluster.where) if bundle else "",
        insecure=insecure,
        tls_server_name=cluster.text("tls-server-name"),
        proxy=_proxy(cluster.text("proxy-url"), server),
        user=user,
        files=files,
    )


def _server(cluster: Section) -> SplitResult:
    url = _url(cluster.text("server"), "https")
    if url is None or url.username is not None or url.query or url.fragment:
        raise cluster.error("server must be a URL such as https://host:6443, without a login or a query")
    return url


def _proxy(given: str, server: SplitResult) -> str:
    if not (text := given or proxy_from_environment(server)):
        return ""
    if (url := _url(text, "http")) is None:
        source = "the kubeconfig's proxy-url" if given else f"{server.scheme.upper()}_PROXY"
        raise KubeconfigError(f"{source} must be an http or https URL; SOCKS proxies are not supported")
    return url.geturl()


def _url(text: str, default_scheme: str) -> SplitResult | None:
    text = text.strip()
    try:
        url = urlsplit(text if "://" in text else f"{default_scheme}://{text}")
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        return None
    return url if usable and text.isprintable() and " " not in text else None


def _certificates(bundle: bytes, where: str) -> str:
    found = list(_CERTIFICATE.finditer(bundle))
    try:
        usable = found and all(decode_base64(block[1].decode()) for block in found)
    except ValueError:
        usable = False
    if not usable:
        raise KubeconfigError(f"{where}: the certificate authority is not a PEM certificate")
    return "".join(f"{block[0].decode()}\n" for block in found)


def _cluster_info(cluster: Section, ca: bytes) -> Json:
    """What a credential plugin is told about the cluster, if it asks."""
    info: Json = {key: cluster.text(key) for key in ("server", "tls-server-name", "proxy-url")}
    info["insecure-skip-tls-verify"] = cluster.flag("insecure-skip-tls-verify")
    info["certificate-authority-data"] = base64.b64encode(ca).decode()
    for extension in cluster.sections("extensions"):
        if extension.text("name") == "client.authentication.k8s.io/exec":
            info["config"] = extension.fields.get("extension")
    return {key: value for key, value in info.items() if value}
