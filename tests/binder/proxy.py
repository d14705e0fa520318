"""A proxy on loopback between a binder and the API server, so that a test can act at an exact write."""

import http.client
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def kind_of(method, path):
    """What a request is, in a word."""
    path, _, query = path.partition("?")
    if method == "GET":
        return "watch" if "watch=" in query else "read"
    if "dryRun" in query:
        return "dry run"
    kinds = {
        "/leases": "lease",
        "/configmaps": "journal",
        "/events": "event",
        "/binding": "bind",
        "/eviction": "evict",
        "/persistentvolume": "volume",
        "/resourceclaims": "allocation" if path.endswith("/status") else "finalizer",
        "/podgroups": "group",
        "/pods": "condition" if path.endswith("/status") else "pin",
    }
    return next((kind for part, kind in kinds.items() if part in path), "other")


class Proxy(ThreadingHTTPServer):
    """`before(kind, path)` and `after(kind, path)` may block, or give a status to answer with instead."""

    request_queue_size = 128

    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.plane = plane
        self.tls = ssl.create_default_context(cafile=plane.certificates / "apiserver.crt")
        self.before = self.after = lambda kind, path: None
        self.seen = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def once(self, when, kind, action, nth=1):
        """Act before or after the nth request of a kind. Its like wait meanwhile. Gives an Event."""
        lock, count, done = threading.Lock(), [0], threading.Event()

        def hook(this, path):
            if this == kind:
                with lock:
                    count[0] += 1
                    if count[0] == nth:
                        try:
                            return action(path)
                        finally:
                            done.set()
            return None

        setattr(self, when, hook)
        return done

    def handle_error(self, *_):
        """Binders are killed, and the API server too."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    upstream = None

    def relay(self):
        proxy, kind = self.server, kind_of(self.command, self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.seen.append(kind)
        if status := proxy.before(kind, self.path):
            return self.refuse(status)
        self.upstream = self.upstream or http.client.HTTPSConnection(
            "127.0.0.1", proxy.plane.port, context=proxy.tls
        )
        anyone = {
            "Authorization": f"Bearer {proxy.plane.token}"
        }  # Go's client sends no token over plain HTTP
        self.upstream.request(self.command, self.path, body, anyone | dict(self.headers))
        reply = self.upstream.getresponse()
        if status := proxy.after(kind, self.path):
            reply.read()
            return self.refuse(status)
        self.send_response(reply.status)
        for header in filter(reply.getheader, ("Retry-After", "Content-Type", "Content-Encoding")):
            self.send_header(header, reply.getheader(header))
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while chunk := reply.read1():
            proxy.before("news", self.path) if kind == "watch" else None
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        reply.close()
        return self.wfile.write(b"0\r\n\r\n")

    def refuse(self, status):
        self.send_response(status)
        self.send_header("Content-Length", "16")
        self.end_headers()
        self.wfile.write(b"refused by proxy")

    def finish(self):
        with suppress(AttributeError):
            self.upstream.close()
        super().finish()

    def log_message(self, *_):
        pass

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay  # noqa: N815
