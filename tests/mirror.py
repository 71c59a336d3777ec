"""A download mirror on loopback that misbehaves on request."""

import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serve(content):
    """Yield (url, requests). The first part of a path says how to answer: good, cut, stall, and so on."""
    requests, closing = [], threading.Event()
    bodies = {
        "page": b"\n<!DOCTYPE html><html><body>Please sign in</body></html>",
        "short": content[: len(content) // 2],
        "other": b"some other data",
        "empty": b"",
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            behaviour = self.path.split("/")[1]
            requests.append(behaviour)
            if behaviour == "silent":
                closing.wait()
                return
            body = bodies.get(behaviour, content)
            self.send_response(404 if behaviour == "absent" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body[: len(body) // 2] if behaviour in ("cut", "stall") else body)
            if behaviour == "stall":
                closing.wait()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            closing.set()
            server.shutdown()


@contextmanager
def closed_port():
    """Yield the URL of a port that is ours and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
