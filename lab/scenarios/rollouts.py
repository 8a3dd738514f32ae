"""Rollouts and scale-downs under load, for twins that differ only in their annotations."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack

from lab import images, manifests, workloads
from lab.api import Api, Object
from lab.traffic import Load
from steadypod_cli.load import Client, Report

TWINS: Mapping[str, Mapping[str, str]] = {"stock": {}, "steadypod": manifests.OPT_IN}


def churn(
    api: Api,
    rounds: int,
    *,
    behind_router: bool = False,
    pod_spec: Object | None = None,
    rate: int = 50,
    on_round: Callable[[], object] = lambda: None,
) -> dict[str, Report]:
    """Each round scales up, rolls out and scales down. `behind_router` means nginx behind HAProxy."""
    image = images.NGINX if behind_router else images.APP
    fronts = {name: f"{name}-router" if behind_router else name for name in TWINS}

    def change_all(change: Callable[[str], object]) -> None:
        for name in TWINS:
            change(name)
        for name in TWINS:
            workloads.wait_for_rollout(api, name)

    def scale_all(replicas: int) -> None:
        change_all(lambda name: api.patch("Deployment", name, {"spec": {"replicas": replicas}}))

    for name, annotations in TWINS.items():
        twin = manifests.deployment(name, annotations=annotations, image=image, pod_spec=pod_spec)
        api.apply(
            twin, manifests.service(name), *(manifests.router(fronts[name], name) if behind_router else ())
        )
    with ExitStack() as stack:
        for name in {*TWINS, *fronts.values()}:
            workloads.wait_for_rollout(api, name)
        loads = {
            name: stack.enter_context(Load(api, workloads.service_url(api, front), rate=rate, timeout=5))
            for name, front in fronts.items()
        }
        for _ in range(rounds):
            scale_all(2)
            change_all(lambda name: workloads.restart(api, name))
            scale_all(1)
            on_round()
        for name in TWINS:
            workloads.wait_for_old_pods(api, name)
    return {name: load.report for name, load in loads.items()}


def lost(report: Report, client: Client) -> str:
    return f"{report.failed[client]:,} of {report.sent[client]:,}"
