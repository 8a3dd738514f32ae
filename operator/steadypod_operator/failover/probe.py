"""Whether a machine answers on a TCP port. Nothing is sent."""

import asyncio
import errno
import selectors
import socket
from contextlib import ExitStack
from enum import Enum, auto

_TICK_SECONDS = 0.05
_TICKS = 24
# The kernel resends a lost SYN only after a second, so separate attempts are the quicker way to be sure.
_ATTEMPT_TICKS = (0, 6, 12)
_UNANSWERED = (errno.EINPROGRESS, errno.EHOSTUNREACH, errno.EHOSTDOWN, errno.ETIMEDOUT)


class Answer(Enum):
    NONE = auto()
    REFUSED = auto()
    """The machine is there, but no kubelet listens."""
    ACCEPTED = auto()


async def probe(address: tuple[str, int]) -> Answer:
    """The port's answer within 1.2 s. Raises OSError if the trouble is on our side.

    The sockets are asked directly after each wait: a timeout would fire falsely in a starved process.
    """
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for tick in range(_TICKS):
            if tick in _ATTEMPT_TICKS:
                family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
                attempt = stack.enter_context(socket.socket(family))
                attempt.setblocking(False)
                result = attempt.connect_ex(address)
                if answer := _answer(result):
                    return answer
                if result == errno.EINPROGRESS:
                    selector.register(attempt, selectors.EVENT_WRITE, attempt)
            await asyncio.sleep(_TICK_SECONDS)
            for ended, _ in selector.select(0):
                selector.unregister(ended.data)
                if answer := _answer(ended.data.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                    return answer
    return Answer.NONE


def _answer(result: int) -> Answer | None:
    if result not in (0, errno.ECONNREFUSED, *_UNANSWERED):
        raise OSError(result, errno.errorcode.get(result))
    return {0: Answer.ACCEPTED, errno.ECONNREFUSED: Answer.REFUSED}.get(result)
