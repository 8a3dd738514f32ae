"""Pure work on thousands of items, shared among the cores.

A forked process finds its items in its own memory, so only the results are copied.
"""

import math
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import batched
from multiprocessing import get_context
from multiprocessing.connection import Connection

from steadypod_cli.errors import UserError

_MOST_PROCESSES = 8
_sharing = threading.Lock()


def map_over_cores[T, R](work: Callable[[T], R], items: Sequence[T], *, least_each: int) -> list[R]:
    """In order. A process is worth starting for `least_each` items."""
    processes = min(os.process_cpu_count() or 1, _MOST_PROCESSES, len(items) // least_each)
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if processes < 2 or not can_fork or _sharing.locked():
        return list(map(work, items))
    own, *others = batched(items, math.ceil(len(items) / processes), strict=False)
    with _sharing:
        pipes = []
        with suppress(OSError):  # A limit on processes or on memory leaves the rest to this one.
            for share in others:
                pipes.append(_fork(work, share))
        results = list(map(work, own))
    for pipe in pipes:
        try:
            with pipe:
                results += pipe.recv()
        except EOFError, OSError:
            raise UserError("one of its processes died, perhaps for lack of memory") from None
    return results + list(map(work, items[len(results) :]))


def _fork[T, R](work: Callable[[T], R], share: Sequence[T]) -> Connection[None, list[R]]:
    def serve() -> None:
        pipe.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # It ends in silence with the command.
        far_end.send(list(map(work, share)))

    context = get_context("fork")
    pipe, far_end = context.Pipe(duplex=False)
    with far_end:
        context.Process(target=serve, daemon=True).start()
    return pipe
