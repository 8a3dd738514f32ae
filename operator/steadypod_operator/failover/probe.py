"""Whether a machine answers on a TCP port, and when it stops. Nothing is sent."""

import asyncio
import errno
import resource
import selectors
import socket
import struct
from contextlib import ExitStack, suppress
from enum import Enum, auto

from steadypod.cluster.api import Api, ApiError
from steadypod.cluster.loader import Loader
from steadypod.cluster.transport import keep_alive
from steadypod.kube.objects import Json, Key, dig
from steadypod.kube.pods import is_live
from steadypod.model.nodes import KUBELET_PORT

LEASE_NAMESPACE = "kube-node-lease"
Address = tuple[str, int]

# The kernel resends a lost SYN only after a second, so separate attempts are the quicker way to be sure.
# With 30% of the packets lost each way, sixteen all fail once in 50,000 times.
_MOST_ATTEMPTS = 16
_FEWEST_ATTEMPTS = 2
_SPREAD_SECONDS = 0.25
_ROUND_TRIP_SECONDS = 0.2
_SOCKETS_AT_ONCE = 1024
_PODS_ASKED = 3
_API_SECONDS = 0.5
_UNANSWERED = (errno.EINPROGRESS, errno.EHOSTUNREACH, errno.EHOSTDOWN, errno.ETIMEDOUT)
_LATE_MILLISECONDS = 1300
_LAST_ACK = struct.Struct("56xI")
"""Of Linux's tcp_info: the milliseconds since the last acknowledgement."""


class Answer(Enum):
    NONE = auto()
    THERE = auto()
    """The machine is there, but we hold no line to it: as a rule, because it refused."""
    UNKNOWN = auto()
    """The trouble is on our side."""


class KubeletLine:
    """An idle connection, which the kernel probes every second and breaks when one probe goes unanswered."""

    __slots__ = ("_socket",)

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        keep_alive(connection, idle_seconds=1, probes=1)

    async def hold(self) -> None:
        """Until it breaks, or the other end closes it."""
        with self._socket, suppress(OSError):
            await asyncio.get_running_loop().sock_recv(self._socket, 1)

    def is_late(self) -> bool:
        info = self._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_ACK.size)
        return bool(_LAST_ACK.unpack(info)[0] > _LATE_MILLISECONDS)


class Prober:
    """All that the node monitor asks of the network."""

    def __init__(self, api: Api, open_files: int) -> None:
        self._api = api
        self._sockets_at_once = min(_SOCKETS_AT_ONCE, open_files // 8)
        self._turns = asyncio.Semaphore(self._sockets_at_once)
        self._knocking = 0
        self._highest_line = open_files // 2
        """The rest is kept for attempts, and for the API server."""

    async def knock(self, address: Address, *, urgent: bool) -> KubeletLine | Answer:
        """The port's answer within half a second. Each of many nodes in doubt gets fewer attempts."""
        async with self._turns:
            self._knocking += 1
            attempts = min(self._sockets_at_once // self._knocking, _MOST_ATTEMPTS) if urgent else 0
            try:
                answer = await _knock([address] * max(attempts, _FEWEST_ATTEMPTS), _SPREAD_SECONDS)
            finally:
                self._knocking -= 1
        if isinstance(answer, Answer):
            return answer
        # Descriptors are handed out from the lowest, so a high one means that few are left.
        if answer.fileno() < self._highest_line:
            return KubeletLine(answer)
        answer.close()
        return Answer.THERE

    async def a_pod_answers(self, node: str) -> bool:
        """A firewall may hide only the node's own address. No app listens on this port, so a pod refuses."""
        if self._knocking * _MOST_ATTEMPTS > self._sockets_at_once:
            return False  # Too many to list.
        try:
            pods = await asyncio.wait_for(Loader(self._api).pods_on(node), _API_SECONDS)
        except ApiError, TimeoutError:
            return False
        own = (
            dig(pod, "status", "podIP") for pod in filter(is_live, pods) if not pod["spec"].get("hostNetwork")
        )
        addresses = [(each, KUBELET_PORT) for each in own if each][:_PODS_ASKED]
        answer = await _knock(addresses, 0)
        if isinstance(answer, socket.socket):
            answer.close()
        return answer not in (Answer.NONE, Answer.UNKNOWN)

    async def lease_of(self, node: str) -> Json | None:
        """None if it cannot be read now."""
        with suppress(ApiError, TimeoutError):
            return await asyncio.wait_for(
                self._api.get(Key("Lease", LEASE_NAMESPACE, node)), 2 * _API_SECONDS
            )
        return None


def raise_open_files() -> int:
    """To the most that this process may have, which it returns. Runtimes often start it at 1,024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return most


async def _knock(addresses: list[Address], seconds: float) -> socket.socket | Answer:
    """The sockets are asked directly after each wait: a timeout would fire falsely in a starved process."""
    with ExitStack() as stack, suppress(OSError):
        waiting = selectors.PollSelector()
        for address in (*addresses, None):
            if address:
                attempt = socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET)
                stack.enter_context(attempt).setblocking(False)
                if (result := attempt.connect_ex(address)) == errno.EINPROGRESS:
                    waiting.register(attempt, selectors.EVENT_WRITE, attempt)
                elif answer := _answer(attempt, result):
                    return answer
            await asyncio.sleep(seconds / len(addresses) if address else _ROUND_TRIP_SECONDS)
            for ended, _ in waiting.select(0):
                waiting.unregister(ended.data)
                result = ended.data.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
                # From a router, unlike from our own kernel, a missing route is news of the node.
                if result != errno.ENETUNREACH and (answer := _answer(ended.data, result)):
                    return answer
        return Answer.NONE
    return Answer.UNKNOWN


def _answer(attempt: socket.socket, result: int) -> socket.socket | Answer | None:
    if result == 0:
        taken = socket.socket(fileno=attempt.detach())
        taken.setblocking(False)
        return taken
    if result in _UNANSWERED:
        return None
    return Answer.THERE if result in (errno.ECONNREFUSED, errno.ECONNRESET) else Answer.UNKNOWN
