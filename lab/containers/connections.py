"""Real clients whose connections outlive a request, and the gRPC server for one of them.

`connections.py` serves gRPC. `connections.py HOST` runs the clients against a Service for ten minutes, and
prints "CLIENT SENT ENDED" for each request that fails and "ready" once each client has had an answer.
"""

import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import urllib3

HTTP_PORT, GRPC_PORT = 8080, 9000
COPIES = 24
"""Of each client, so that the Service sends some to the pod that will be lost."""
SECONDS = 600
PAUSE_SECONDS = 0.5
FAILURES = (OSError, grpc.RpcError, urllib3.exceptions.HTTPError)

Request = Callable[[], object]


def serve() -> None:
    server = grpc.server(ThreadPoolExecutor(4))
    echo: grpc.RpcMethodHandler[bytes, bytes] = grpc.unary_unary_rpc_method_handler(
        lambda request, _: request
    )
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("lab", {"Echo": echo})])
    server.add_insecure_port(f"0.0.0.0:{GRPC_PORT}")
    server.start()
    signal.signal(signal.SIGTERM, lambda *_: server.stop(grace=5))
    server.wait_for_termination()


def channel(host: str, _: int) -> Request:
    """With gRPC's defaults, but that it shares no connection with the other copies."""
    own = grpc.insecure_channel(f"ipv4:{host}:{GRPC_PORT}", [("grpc.use_local_subchannel_pool", 1)])
    echo: grpc.UnaryUnaryMultiCallable[bytes, bytes] = own.unary_unary("/lab/Echo")
    return lambda: echo(b"", timeout=1)


def pool(host: str, _: int) -> Request:
    connections = urllib3.HTTPConnectionPool(host, HTTP_PORT, retries=False)
    return lambda: connections.request("GET", "/", timeout=urllib3.Timeout(connect=1, read=30))


def same_port(host: str, number: int) -> Request:
    def request() -> None:
        with socket.socket() as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.settimeout(1)
            connection.bind(("", 20000 + number))
            connection.connect((host, HTTP_PORT))
            connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
            if not connection.recv(4096):
                raise ConnectionError

    return request


CLIENTS = {"grpc": channel, "pool": pool, "same-port": same_port}


def run(name: str, request: Request, answered: threading.Barrier, delay: float) -> None:
    for _ in range(60):
        with suppress(*FAILURES):
            request()
            break
        time.sleep(PAUSE_SECONDS)
    answered.wait()
    time.sleep(delay)
    while True:
        sent = time.time()
        try:
            request()
        except FAILURES:
            sys.stdout.write(f"{name} {sent} {time.time()}\n")
        time.sleep(PAUSE_SECONDS)


def wait_until_routed(host: str, port: int) -> None:
    """A packet that comes before kube-proxy's rule leaves a conntrack entry, which traps a reused port."""
    for _ in range(40):
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return
        time.sleep(PAUSE_SECONDS)


def main(host: str) -> None:
    for port in (GRPC_PORT, HTTP_PORT):
        wait_until_routed(host, port)
    answered = threading.Barrier(COPIES * len(CLIENTS), lambda: print("ready"))
    for name, client in CLIENTS.items():
        for number in range(COPIES):
            arguments = (name, client(host, number), answered, PAUSE_SECONDS * number / COPIES)
            threading.Thread(target=run, args=arguments, daemon=True).start()
    time.sleep(SECONDS)


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else serve()
