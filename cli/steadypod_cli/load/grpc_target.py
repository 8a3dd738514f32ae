"""Single gRPC calls with an empty message, through gRPC's own client as it comes."""

import time
from itertools import cycle
from urllib.parse import SplitResult

from grpc import StatusCode, aio

from steadypod_cli.load import Client, Failure

HEALTH_CHECK = "/grpc.health.v1.Health/Check"
# Any other status is the server's answer, as when it has no such method.
_FAILURES = (
    StatusCode.UNAVAILABLE,
    StatusCode.DEADLINE_EXCEEDED,
    StatusCode.CANCELLED,
    StatusCode.INTERNAL,
    StatusCode.UNKNOWN,
)
_OPTIONS = (("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0))


class GrpcTarget:
    def __init__(self, url: SplitResult, connections: int, timeout: float) -> None:
        self._address = url.netloc
        self._method = url.path if url.path.strip("/") else HEALTH_CHECK
        self._timeout = timeout
        self._kept = [self._channel() for _ in range(connections)]
        self._turns = cycle(self._kept)

    async def attempt(self, client: Client) -> Failure | None:
        started, keep = time.time(), client is Client.KEPT_ALIVE
        channel = next(self._turns) if keep else self._channel()
        call: aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(self._method)
        try:
            await call(b"", timeout=self._timeout)
        except aio.AioRpcError as error:
            if error.code() in _FAILURES:
                return Failure(started, client, f"gRPC {error.code().name}")
        finally:
            if not keep:
                await channel.close()
        return None

    async def close(self) -> None:
        for channel in self._kept:
            await channel.close()

    def _channel(self) -> aio.Channel:
        """It shares its connection with no other."""
        return aio.insecure_channel(self._address, _OPTIONS)
