"""A kubeconfig's user: where the credentials come from, before any is read."""

import base64
import os
from pathlib import Path
from urllib.parse import quote

import attrs

from truing.kube.exec_plugin import ExecPlugin
from truing.kube.kubeconfig import Section
from truing.kube.resource import Json


@attrs.frozen(kw_only=True, repr=False)
class User:
    token: str | Path = ""
    basic: str = ""
    certificate: bytes | Path = b""
    key: bytes | Path = b""
    plugin: ExecPlugin | None = None
    impersonation: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, user: Section, cluster_info: Json) -> "User":
        certificate = user.data("client-certificate-data") or user.path("client-certificate") or b""
        key = user.data("client-key-data") or user.path("client-key") or b""
        if bool(certificate) != bool(key):
            raise user.error("a client certificate and its key must be given together")
        name, password = user.text("username"), user.text("password")
        return cls(
            token=user.path("tokenFile") or user.text("token") or _provider_token(user),
            basic=base64.b64encode(f"{name}:{password}".encode()).decode() if name else "",
            certificate=certificate,
            key=key,
            plugin=_plugin(user.section("exec"), cluster_info),
            impersonation=_impersonation(user),
        )

    @property
    def files(self) -> list[Path]:
        return [source for source in (self.token, self.certificate, self.key) if isinstance(source, Path)]


def _provider_token(user: Section) -> str:
    provider = user.section("auth-provider")
    if not provider.fields:
        return ""
    if provider.text("name") == "oidc" and (token := provider.section("config").text("id-token")):
        return token
    raise user.error("auth-provider works only for oidc with an id-token; use the provider's exec plugin")


def _plugin(section: Section, cluster_info: Json) -> ExecPlugin | None:
    if not section.fields:
        return None
    command, api_version = section.text("command"), section.text("apiVersion")
    if not command or not api_version:
        raise section.error("exec needs a command and an apiVersion")
    return ExecPlugin(
        command=str(section.directory / command) if os.sep in command else command,
        arguments=section.texts("args"),
        environment={entry.text("name"): entry.text("value") for entry in section.sections("env")},
        api_version=api_version,
        install_hint=section.text("installHint"),
        interactive_mode=section.text("interactiveMode"),
        cluster=cluster_info if section.flag("provideClusterInfo") else None,
    )


def _impersonation(user: Section) -> tuple[tuple[str, str], ...]:
    extra = user.section("as-user-extra")
    headers = [("Impersonate-Group", group) for group in user.texts("as-groups")]
    headers += [
        (f"Impersonate-Extra-{quote(str(key), safe='')}", value) for key in extra.fields for value in extra.texts(key)
    ]
    if uid := user.text("as-uid"):
        headers.append(("Impersonate-Uid", uid))
    if name := user.text("as"):
        headers.append(("Impersonate-User", name))
    elif headers:
        raise user.error("as-groups, as-uid and as-user-extra need `as`, the user to act as")
    if not all(value.isprintable() for _, value in headers):
        raise user.error("a name to impersonate holds a control character")
    return tuple(headers)
