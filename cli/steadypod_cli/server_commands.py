"""The commands that the chart's pods run."""

from pathlib import Path
from typing import Annotated

import typer

Namespace = Annotated[
    str, typer.Option(envvar="STEADYPOD_NAMESPACE", help="The namespace that steadypod is installed in.")
]
MetricsPort = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Serve /metrics and /healthz on this port.")
]
DEFAULT_NAMESPACE = "steadypod-system"


def webhook(
    tls_cert: Annotated[Path, typer.Option(exists=True, dir_okay=False, help="Read again when it changes.")],
    tls_key: Annotated[Path, typer.Option(exists=True, dir_okay=False, help="Read again when it changes.")],
    host: Annotated[str, typer.Option(help="The address to listen on. By default all, IPv4 and IPv6.")] = "",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port for admission reviews.")] = 8443,
    namespace: Namespace = DEFAULT_NAMESPACE,
    metrics_port: MetricsPort = None,
    drain_seconds: Annotated[int, typer.Option(min=0, help="Time to keep serving after SIGTERM.")] = 0,
    route_secret: Annotated[
        str | None,
        typer.Option(
            envvar="STEADYPOD_ROUTE_SECRET",
            help="Accept this in /mutate/SECRET too, for use without the chart.",
        ),
    ] = None,
) -> None:
    """Serve the admission webhook, in a cluster or with KUBECONFIG."""
    from steadypod_webhook.server import WebhookOptions, serve

    serve(WebhookOptions(host, port, tls_cert, tls_key, namespace, metrics_port, drain_seconds, route_secret))


def operator(
    namespace: Namespace = DEFAULT_NAMESPACE,
    metrics_port: MetricsPort = None,
    issue_certificate: Annotated[
        bool, typer.Option(help="Issue the webhook's certificate. Turn it off where cert-manager does.")
    ] = True,
    pod: Annotated[str, typer.Option(envvar="STEADYPOD_POD", help="The name of this replica's pod.")] = "",
    pod_uid: Annotated[str, typer.Option(envvar="STEADYPOD_POD_UID", help="That pod's UID.")] = "",
    node: Annotated[str, typer.Option(envvar="STEADYPOD_NODE", help="That pod's node.")] = "",
) -> None:
    """Run the operator, in a cluster or with KUBECONFIG."""
    from steadypod_operator.failover.witnesses import Replica
    from steadypod_operator.main import OperatorOptions, run

    run(OperatorOptions(Replica(namespace, pod, pod_uid, node), metrics_port, issue_certificate))


def settle(namespace: Namespace = DEFAULT_NAMESPACE) -> None:
    """Pause steadypod for five minutes, end every handover and lift every taint, before an uninstall."""
    from steadypod_operator.settle import run

    run(namespace)


def verify(namespace: Namespace = DEFAULT_NAMESPACE) -> None:
    """Check, by a dry run, that the API server can call the webhook."""
    from steadypod_operator.installation import reachability

    reachability.verify(namespace)
