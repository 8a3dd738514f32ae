"""The verbs of `lab/run`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from lab import lifecycle
from lab.cluster import NODES
from lab.shell import LabError, say

app = typer.Typer(
    help="A throw-away cluster of three nodes, or of six with STEADYPOD_LAB_NODES=6.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
PASS_THROUGH = {"ignore_unknown_options": True, "allow_interspersed_args": False}


Node = Annotated[str, typer.Argument(parser=lambda name: NODES[NODES.index(name)], metavar="|".join(NODES))]


@app.command()
def up(bare: Annotated[bool, typer.Option("--bare", help="Do not install steadypod.")] = False) -> None:
    """Start the nodes and install steadypod, unless that is done already."""
    lifecycle.up(bare=bare)
    say("up")


@app.command(context_settings=PASS_THROUGH)
def install(helm_args: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Rebuild steadypod and upgrade its release. Further arguments go to Helm."""
    lifecycle.install(lifecycle.running(), *helm_args or [])


@app.command()
def tag() -> None:
    """Put steadypod's image on every node under the manifests' default name."""
    print(lifecycle.provide_default_image(lifecycle.running()))


@app.command("exec", context_settings=PASS_THROUGH)
def execute(command: list[str]) -> None:
    """Run a command with kubectl, helm and KUBECONFIG set."""
    cluster = lifecycle.running()
    environment = cluster.api.environment()
    environment["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"
    argv = [*cluster.entry_command(), *command]
    os.execvpe(argv[0], argv, environment)


@app.command()
def load(archive: Annotated[Path, typer.Argument(exists=True, dir_okay=False, resolve_path=True)]) -> None:
    """Put the images of an archive on every node."""
    lifecycle.running().load(archive)


@app.command()
def cut(node: Node) -> None:
    """Take a node off the network."""
    lifecycle.running().cut(node)


@app.command()
def heal(node: Node) -> None:
    """Bring a node back on the network."""
    lifecycle.running().heal(node)


@app.command()
def down() -> None:
    """Remove the lab. Only the cache and the logs stay."""
    lifecycle.down()


if __name__ == "__main__":
    try:
        app(prog_name="lab/run")
    except LabError as error:
        sys.exit(f"lab: {error}")
