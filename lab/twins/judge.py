"""Whether a twin did worse than its stock twin, beyond noise and the costs that the manual states."""

from collections.abc import Iterable, Iterator

from lab.twins.observer import Measured
from lab.twins.shapes import Shape
from steadypod.rules.admission.tolerations import DEFAULT_SECONDS

_DRAIN_DELAY_SECONDS = 10
_EVICTION_RETRY_SECONDS = 5
_HOPEFUL_SECONDS = 90


class Slower(str):
    """A fault in seconds alone, which a crowd of other twins can cause."""


def with_noise(seconds: float) -> float:
    """The most that a second stock twin would show, as two cores start many pods at once."""
    return 4 + 1.2 * seconds


def luck(stock: Iterable[Measured]) -> int:
    """How far apart Kubernetes alone puts two pods, as it marks a node's pods one by one and back."""
    seconds = [each.unready for each in stock if each.unready]
    return max(seconds, default=0) - min(seconds, default=0)


def longest_time(shape: Shape, stock_seconds: float, rounds: int, hopeful: bool) -> float:
    """Each pod may stop one drain delay later, and be held until its replacement is available."""
    start = 3 + shape.start_seconds + shape.spec.get("minReadySeconds", 0)
    each = 0 if shape.singleton else _DRAIN_DELAY_SECONDS + _EVICTION_RETRY_SECONDS + start
    hope = _HOPEFUL_SECONDS if (hopeful or shape.hopeful) and not shape.singleton else 0
    return float(with_noise(stock_seconds) + rounds * shape.replicas * each + hope)


def is_back_in_time(measured: Measured) -> bool:
    """Whether the node returned before the shortened tolerations ended, as seen once a second or so."""
    return measured.node_failed < DEFAULT_SECONDS - 2


def agrees(forecast: str, shape: Shape, ours: Measured) -> bool:
    """Two requests a second can miss a few errors, but not an outage."""
    match forecast:
        case "safe":
            return not ours.failing
        case "outage":
            return bool(ours.failing) or shape.service is None
        case "blocked":
            return ours.took is None
    return True


def faults(
    shape: Shape,
    stock: Measured,
    ours: Measured,
    *,
    rounds: int,
    hopeful: bool,
    luck: int,
    must_keep_pods: bool,
    forecast: str = "unknown",
) -> Iterator[str]:
    if ours.failing > with_noise(stock.failing) + luck:
        yield Slower(f"requests fail for {ours.failing} s, against {stock.failing} s")
    if not agrees(forecast, shape, ours):
        end = "" if ours.took is not None or not rounds else " and it does not end"
        yield f"requests fail for {ours.failing} s{end}, though the forecast says {forecast}"
    if shape.singleton and ours.doubled > with_noise(stock.doubled):
        yield Slower(f"two copies run for {ours.doubled} s, against {stock.doubled} s")
    if ours.pods != stock.pods or ours.ready < stock.ready:
        yield f"{ours.ready} of {ours.pods} pods are ready afterwards, against {stock.ready} of {stock.pods}"
    if must_keep_pods and ours.kept < stock.kept:
        yield f"{ours.kept} of its pods are kept, against {stock.kept}"
    if stock.took is not None and (
        ours.took is None or ours.took > longest_time(shape, stock.took, rounds, hopeful)
    ):
        end = "it does not end" if ours.took is None else f"it ends after {ours.took:.0f} s"
        yield Slower(f"{end}, against {stock.took:.0f} s")
    if ours.marks:
        yield f"marks are left on {', '.join(ours.marks)}"
    if stock.marks:
        yield f"the stock twin was touched: {', '.join(stock.marks)}"
