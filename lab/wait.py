"""Polling for things that happen eventually."""

import inspect
import time
from collections.abc import Callable

from lab.shell import LabError


class WaitTimeoutError(LabError):
    pass


def wait_for[T](
    condition: Callable[[], T | None], timeout: float = 60, what: str = "", interval: float = 0.1
) -> T:
    """Return the first true value of `condition`.

    A failed request or assertion, or a field that is still missing, means "not yet".
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            if value := condition():
                return value
            last = f"returned {value!r}"
        except (LabError, AssertionError, LookupError) as error:
            last = f"raised {type(error).__name__}: {error}"
        if time.monotonic() >= deadline:
            raise WaitTimeoutError(f"Waited {timeout:g} s for {what or _source(condition)}; it last {last}")
        time.sleep(interval)


def _source(function: Callable[[], object]) -> str:
    try:
        return f"`{inspect.getsource(function).strip()}`"
    except OSError, TypeError:
        return repr(function)
