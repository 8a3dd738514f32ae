"""The options that several commands share, spelled as kubectl spells them."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


@dataclass(frozen=True)
class Scope:
    """Which cluster, and which part of it."""

    kubeconfig: Path | None
    context: str | None
    namespace: str | None
    all_namespaces: bool
    installed_in: str


_CLUSTER = "Cluster"

Output = Annotated[Format, typer.Option("--output", "-o", case_sensitive=False, help="The report's format.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="The namespace, as for kubectl.")]
AllNamespaces = Annotated[
    bool, typer.Option("--all-namespaces", "-A", rich_help_panel=_CLUSTER, help="Look in every namespace.")
]
KubeContext = Annotated[
    str | None, typer.Option(rich_help_panel=_CLUSTER, help="The kubeconfig context to use.")
]
Kubeconfig = Annotated[
    Path | None, typer.Option(rich_help_panel=_CLUSTER, help="The kubeconfig file to use.")
]
InstalledIn = Annotated[
    str,
    typer.Option(
        envvar="STEADYPOD_NAMESPACE",
        show_envvar=False,
        rich_help_panel=_CLUSTER,
        help="steadypod's own namespace.",
    ),
]
