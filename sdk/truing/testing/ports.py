"""Loopback ports that stay free until a server takes them, and between its restarts."""

import socket
import weakref

HOST = "127.0.0.1"


def reserve_port() -> socket.socket:
    """Binds a free port without listening. The kernel then gives it to nobody, and a server can still name it."""
    reservation = socket.socket()
    reservation.bind((HOST, 0))
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return reservation


def port_for(owner: object) -> int:
    """A port that is reserved for as long as `owner` lives."""
    reservation = reserve_port()
    weakref.finalize(owner, reservation.close)
    return int(reservation.getsockname()[1])
