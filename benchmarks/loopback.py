"""An HTTP server on loopback that answers with lines of JSON, as Ollama does."""

import json
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


class Exchange(BaseHTTPRequestHandler):
    """One request, and the means to answer it."""

    body: Json | None

    def begin(self, status: int = 200) -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()

    def send(self, line: Json) -> None:
        self.write(json.dumps(line).encode() + b"\n")

    def write(self, data: bytes) -> None:
        with suppress(ConnectionError):
            self.wfile.write(data)

    def hangs_up(self, within: float = 0.0) -> bool:
        """The request has been read whole, so all that can still arrive is the end of the connection."""
        readable, _, _ = select.select([self.connection], [], [], within)
        return bool(readable)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serve(answer: Callable[[Exchange], None]) -> Iterator[str]:
    """Gives the server's URL. On leaving, it waits for the answers that are under way."""

    class Handler(Exchange):
        def do_POST(self) -> None:
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.body = json.loads(data) if data else None
            answer(self)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = False
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
