"""viser's server, kept to this machine and to its own page.

viser accepts a websocket from any origin, and opens a public tunnel when a client asks for one. It has an
option for neither, so both guards rest on its internals, and its version is bounded.
"""

import asyncio
import os
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias
from unittest.mock import patch

import rich
import viser
import viser._messages
import websockets.asyncio.server
from websockets.asyncio.server import Server, ServerConnection
from websockets.http11 import Request, Response

# What a page may load: nothing that is not in it.
POLICY = (
    "default-src data: blob: 'unsafe-inline' 'unsafe-eval'; form-action 'none'; base-uri 'none'; "
    "connect-src data: blob:"
)
_OWN_HOSTS = ("127.0.0.1", "localhost")
_patching = threading.Lock()
_Answer: TypeAlias = Callable[["ServerConnection", "Request"], "Response | None"]


@contextmanager
def _without_banners() -> Iterator[None]:
    with _patching, patch.object(rich, "print"):
        yield


class LocalServer(viser.ViserServer):  # type: ignore[misc]
    """It takes the first free port from `port` on, or any for 0. Only if `framed` may other pages show it."""

    def __init__(self, port: int, *, framed: bool = False) -> None:
        self._framed = framed
        self.page_asked_for = -float("inf")  # When, by the monotonic clock.
        serve = websockets.asyncio.server.serve

        def guarded(
            handler: Callable[[ServerConnection], Awaitable[None]],
            host: str,
            port: int,
            *,
            process_request: _Answer,
            **options: Any,
        ) -> Awaitable[Server]:
            def answer(connection: ServerConnection, request: Request) -> Response | None:
                return self._answer(connection, request, process_request)

            return serve(handler, host, port if port < 2**16 else 0, process_request=answer, **options)

        with (
            _without_banners(),
            patch.object(websockets.asyncio.server, "serve", guarded),
            patch.dict(os.environ),
        ):
            os.environ.pop("_VISER_PORT_OVERRIDE", None)
            super().__init__(host="127.0.0.1", port=port, verbose=False)
        self._websock_server._broadcast_buffer.max_window_size = sys.maxsize  # Or it would cut frames up.
        self.gui.configure_theme(show_share_button=False, show_logo=False, brand_color=(42, 105, 184))

    def _answer(self, connection: ServerConnection, request: Request, usual: _Answer) -> Response | None:
        # The port is the one that the browser sees, which a tunnel may have changed.
        hosts = request.headers.get_all("Host")
        name, _, port = hosts[0].partition(":") if len(hosts) == 1 else ("", "", "")
        own = name in _OWN_HOSTS and (port or "80").isdecimal()
        if not own or any(origin != f"http://{hosts[0]}" for origin in request.headers.get_all("Origin")):
            return connection.respond(403, "Only the viewer's own page may connect.\n")
        response = usual(connection, request)
        if response is not None and response.status_code == 200:
            self.page_asked_for = time.monotonic()
            framing = "" if self._framed else "; frame-ancestors 'none'"
            response.headers["Content-Security-Policy"] = f"{POLICY} ws://{hosts[0]}{framing}"
        return response

    def run_in_page(self, script: str) -> None:
        """In each page that is open or will be, and in a recording."""
        self._websock_server.queue_message(viser._messages.RunJavascriptMessage(source=script))

    def send_together(self, changes: Callable[[], None]) -> None:
        """A page gets all of them or none. `atomic` alone does not stop a batch that is being gathered."""

        async def between_batches() -> None:
            with self.atomic():
                changes()

        asyncio.run_coroutine_threadsafe(between_batches(), self.get_event_loop()).result()

    def request_share_url(self, verbose: bool = True) -> None:
        """No tunnel is ever opened."""

    def stop(self) -> None:
        with _without_banners():
            super().stop()
