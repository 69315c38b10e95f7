"""Opens the port, and runs the application on it."""

import ipaddress
import socket

import uvicorn
from fastapi import FastAPI

from usm.errors import UsmError
from usm.observer import Observer


def listen(app: FastAPI, host: str, port: int, observer: Observer) -> None:
    """Serve until interrupted. Requests that were taken by then are still answered."""
    with _open(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            observer.note("Anyone who can reach this port can use the model: there is no password.")
        observer.note(f"Serving on http://{f'[{address}]' if ':' in address else address}:{port}")
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none")
        uvicorn.Server(config).run([listener])


def _open(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        cause = getattr(error, "strerror", None) or str(error)
        raise UsmError(
            f"Cannot listen on {host}, port {port}: {cause.partition(' (while')[0]}. "
            "Choose another --host or --port."
        ) from error
    # Or a reply's body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
