"""Opens the port, and runs the application on it."""

import asyncio
import ipaddress
import socket
from typing import Any

import h11
import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from usm.errors import UsmError
from usm.observer import Observer

SECONDS_TO_SEND = 20


def listen(app: FastAPI, host: str, port: int, observer: Observer) -> None:
    """Serve until interrupted. Requests that were accepted by then are still answered."""
    with _open(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            observer.note("Anyone who can reach this port can use the model: there is no password.")
        observer.note(f"Serving on http://{f'[{address}]' if ':' in address else address}:{port}")
        server_for(app).run([listener])


def server_for(app: FastAPI) -> uvicorn.Server:
    options: dict[str, Any] = {"log_level": "warning", "access_log": False, "ws": "none"}
    return uvicorn.Server(uvicorn.Config(app, http=_WithDeadline, **options))


class _WithDeadline(H11Protocol):
    """Closes a connection whose request does not arrive whole in time. Uvicorn waits for ever."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._restart_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._timer:
            self._timer.cancel()

    def _restart_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(SECONDS_TO_SEND, self._close_if_unfinished)

    def _close_if_unfinished(self) -> None:
        if self.conn.their_state in (h11.IDLE, h11.SEND_BODY):
            self.transport.close()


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
    # Without this, a reply's body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
