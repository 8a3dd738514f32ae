"""An HTTP/1.1 server with the bad habits of real ones. By default it exits at once on SIGTERM.

Any path answers with the host's name, except:
  /readyz                  200, or 503 between /unready and /ready
  /hang                    from now on answer nothing, and ignore SIGTERM
  /crash?code=1&again=1    exit; with `again`, leave the marker that makes every later start crash too
  /fill?mib=8              write that much into /scratch

It imports little, because dozens start at once on small machines.
"""

import argparse
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from urllib.parse import parse_qsl

SCRATCH = Path("/scratch")


def address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    return host, int(port)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--name", help="shown only in the list of processes, where copies can be counted")
    add("--host", default="0.0.0.0")
    add("--port", type=int, default=8080)
    add("--start-delay", type=float, default=0, help="seconds before it listens")
    add("--shutdown-seconds", type=float, default=0, help="seconds it serves on after SIGTERM")
    add("--ignore-sigterm", action="store_true")
    add("--tls", action="store_true", help="serve with a self-signed certificate")
    add("--upstream", type=address, help="HOST:PORT that must answer for each request, or it fails with 502")
    add("--proxy", type=address, help="be a plain TCP proxy to HOST:PORT instead")
    add("--crash-if", type=Path, default=SCRATCH / "crash", help="exit at the start if this marker exists")
    return parser.parse_args()


def log(message: str) -> None:
    print(f"{time.time():.3f} {message}", flush=True)


def read_target(stream: BufferedReader) -> tuple[str, bool] | None:
    """The next request's target, and whether it is the connection's last."""
    words = stream.readline().decode("latin-1").split()
    if len(words) != 3:
        return None
    last = words[2] == "HTTP/1.0"
    while header := stream.readline().strip().lower():
        last |= header == b"connection: close"
    return words[1], last


def answers(upstream: tuple[str, int]) -> bool:
    with suppress(OSError), socket.create_connection(upstream, timeout=4) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nHost: upstream\r\nConnection: close\r\n\r\n")
        return connection.recv(4096).startswith(b"HTTP/1.1 200")
    return False


def pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


class App:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.ready = True
        self.hung = False
        self.spare_threads = threading.Semaphore(0)

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self.terminate)
        if self.options.crash_if.exists():
            raise SystemExit(f"crashing, because {self.options.crash_if} exists")
        time.sleep(self.options.start_delay)
        listener = socket.create_server((self.options.host, self.options.port), backlog=512)
        if self.options.tls:
            import ssl

            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain("/certificate.pem", "/key.pem")
            listener = tls.wrap_socket(listener, server_side=True, do_handshake_on_connect=False)
        log("listening")
        self.accept(listener)

    def accept(self, listener: socket.socket) -> None:
        """One thread always waits for the next client. Starting a thread costs more than a request does."""
        serve = self.forward if self.options.proxy else self.serve
        while True:
            with suppress(ConnectionError):
                client, _ = listener.accept()
                if not self.spare_threads.acquire(blocking=False):
                    threading.Thread(target=self.accept, args=(listener,), daemon=True).start()
                serve(client)
                self.spare_threads.release()

    def terminate(self, *_: object) -> None:
        log("got SIGTERM")
        if not (self.hung or self.options.ignore_sigterm):
            threading.Timer(self.options.shutdown_seconds, self.finish).start()

    def finish(self) -> None:
        log("finished")
        os._exit(0)

    def forward(self, client: socket.socket) -> None:
        with client, suppress(OSError), socket.create_connection(self.options.proxy) as server:
            threading.Thread(target=pump, args=(client, server), daemon=True).start()
            pump(server, client)

    def serve(self, client: socket.socket) -> None:
        with client, suppress(OSError), client.makefile("rb") as stream:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while request := read_target(stream):
                if self.hung:
                    stream.read()  # Until the client gives up.
                    return
                target, last = request
                path, _, query = target.partition("?")
                arguments = dict(parse_qsl(query))
                status, body = self.handle(path, arguments), f"{socket.gethostname()}\n"
                client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
                if path == "/crash":  # Only now, so that the caller has its answer.
                    os._exit(int(arguments.get("code", 1)))
                if last:
                    return

    def handle(self, path: str, arguments: dict[str, str]) -> str:
        match path:
            case "/readyz":
                return "200 OK" if self.ready else "503 Service Unavailable"
            case "/ready" | "/unready":
                self.ready = path == "/ready"
            case "/hang":
                self.hung = True
            case "/crash":
                if "again" in arguments:
                    self.options.crash_if.touch()
            case "/fill":
                (SCRATCH / "filler").write_bytes(bytes(int(arguments.get("mib", 8)) << 20))
            case _ if self.options.upstream and not answers(self.options.upstream):
                return "502 Bad Gateway"
        return "200 OK"


if __name__ == "__main__":
    App(parse_options()).run()
