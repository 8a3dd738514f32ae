"""Single HTTP/1.1 requests. A client library would hide the failures that matter, by retrying."""

import asyncio
import errno
import os
import socket
import ssl
import time
from collections import deque
from contextlib import suppress
from urllib.parse import SplitResult, urlunsplit

import httptools

from steadypod_cli.load import Client, Failure

# Below Linux's ephemeral range, which the other clients draw from.
UNIQUE_PORTS = range(1024, 32768)
_READ_BYTES = 1 << 16
_RESET_SECONDS = 0.05
_MALFORMED = (httptools.HttpParserError, httptools.HttpParserUpgrade)

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class RequestError(Exception):
    """The message is the cause."""


class _UnreadError(Exception):
    """The server closed an idle connection, and never read the request. Real clients then open another."""


class Target:
    """One URL, and the connections that are kept open to it."""

    def __init__(self, url: SplitResult, connections: int, timeout: float) -> None:
        self._host = url.hostname or ""
        self._port = url.port or (443 if url.scheme == "https" else 80)
        self._tls = _unverified_tls() if url.scheme == "https" else None
        path = urlunsplit(("", "", url.path or "/", url.query, ""))
        self._head = f"GET {path} HTTP/1.1\r\nHost: {url.netloc}\r\nUser-Agent: steadypod-load\r\n"
        self._connections = connections
        self._timeout = timeout
        self._idle: deque[Connection] = deque()
        self._ports = iter(UNIQUE_PORTS)

    async def attempt(self, client: Client) -> Failure | None:
        started = time.time()
        try:
            async with asyncio.timeout(self._timeout):
                await self._request(client)
        except (RequestError, OSError, ValueError, *_MALFORMED) as error:
            return Failure(started, client, _cause(error))
        return None

    async def _request(self, client: Client) -> None:
        keep = client is Client.KEPT_ALIVE
        # The pool fills before it is used, and is used in turn, so that it spans several pods.
        if keep and len(self._idle) >= self._connections:
            with suppress(_UnreadError):
                return await self._exchange(self._idle.popleft(), keep=True, is_reused=True)
        return await self._exchange(await self._connect(client), keep=keep, is_reused=False)

    async def _exchange(self, connection: Connection, *, keep: bool, is_reused: bool) -> None:
        reader, writer = connection
        response = _Response()
        try:
            if is_reused and (reader.at_eof() or writer.is_closing()):
                raise _UnreadError
            writer.write(f"{self._head}Connection: {'keep-alive' if keep else 'close'}\r\n\r\n".encode())
            await response.read(reader)
        except (RequestError, ConnectionError) as error:
            if (
                is_reused
                and not response.has_begun
                and (isinstance(error, ConnectionError) or await _is_reset(writer))
            ):
                raise _UnreadError from None
            raise
        finally:
            if keep and response.reusable:
                self._idle.append(connection)
            else:
                writer.close()
        if response.status >= 400:
            raise RequestError(f"HTTP {response.status}")

    async def close(self) -> None:
        for _, writer in self._idle:
            writer.close()

    async def _connect(self, client: Client) -> Connection:
        if client is not Client.UNIQUE_PORT:
            return await asyncio.open_connection(self._host, self._port, ssl=self._tls)
        for port in self._ports:
            source = ("::" if ":" in self._host else "0.0.0.0", port)
            try:
                return await asyncio.open_connection(self._host, self._port, ssl=self._tls, local_addr=source)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
        raise RequestError("out of source ports")


async def _is_reset(writer: asyncio.StreamWriter) -> bool:
    """A request that crossed the server's close draws a reset. One that the server had read does not."""
    await asyncio.sleep(_RESET_SECONDS)
    if writer.is_closing():  # As TLS does by itself, which leaves no telling.
        return False
    return bool(writer.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))


def _unverified_tls() -> ssl.SSLContext:
    """A pod's certificate seldom names its Service's address, and the requests carry nothing secret."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


class _Response:
    """One response, and the callbacks through which httptools describes it."""

    def __init__(self) -> None:
        self.status = 0
        self.reusable = self.has_begun = False
        self._has_length = self._complete = False
        self._parser = httptools.HttpResponseParser(self)

    async def read(self, reader: asyncio.StreamReader) -> None:
        while not self._complete and (data := await reader.read(_READ_BYTES)):
            self.has_begun = True
            self._parser.feed_data(data)
        if not self._complete and (self._has_length or self.status < 200):
            raise RequestError("connection closed")

    def on_header(self, name: bytes, _: bytes) -> None:
        self._has_length |= name.lower() in (b"content-length", b"transfer-encoding")

    def on_headers_complete(self) -> None:
        self.status = self._parser.get_status_code()

    def on_message_complete(self) -> None:
        self._complete = self.status >= 200
        self.reusable = self._complete and self._parser.should_keep_alive()


def _cause(error: Exception) -> str:
    match error:
        case TimeoutError():
            return "timeout"
        case _ if isinstance(error, _MALFORMED):
            return "malformed response"
        case ssl.SSLError():
            return "TLS error"
        case OSError(errno=int(number)) if number > 0:
            return os.strerror(number).lower()
        case _:
            return str(error)
