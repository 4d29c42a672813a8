"""Chooses the proxy for a server from the environment, by the rules that kubectl follows."""

import ipaddress
import os
from urllib.parse import SplitResult


def proxy_from_environment(server: SplitResult) -> str:
    host, port = server.hostname or "", server.port or (443 if server.scheme == "https" else 80)
    exemptions = _variable("no_proxy").lower().replace(",", " ").split()
    if is_loopback(host) or any(_exempts(entry, host, port) for entry in exemptions):
        return ""
    return _variable(f"{server.scheme}_proxy")


def is_loopback(host: str) -> bool:
    return host == "localhost" or _within(host, "127.0.0.0/8") or _within(host, "::1")


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _exempts(entry: str, host: str, port: int) -> bool:
    if entry == "*" or _within(host, entry):
        return True
    name = entry.removesuffix(f":{port}").strip("[]").removeprefix("*")
    return host == name or host.endswith(name if name.startswith(".") else f".{name}")


def _within(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False
