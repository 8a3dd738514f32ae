"""Puts the shapes through the disruptions, and prints what came of it."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from lab import installed
from lab.cluster import Cluster
from lab.lifecycle import NAMESPACE
from lab.paths import LOGS
from lab.processes import STEADYPOD
from lab.shell import run as run_command
from lab.shell import say
from lab.twins import judge
from lab.twins.disruptions import ROLLING_KINDS, Disruption, Scene
from lab.twins.observer import Measured, observing
from lab.twins.shapes import Shape
from lab.twins.stage import Stage, Twin, staged
from lab.workloads import name_of


@dataclass(frozen=True)
class Cell:
    stock: Measured
    ours: Measured
    faults: list[str]
    forecast: str
    """The verdict of `steadypod check`, if it has one for this disruption."""

    @property
    def is_only_slower(self) -> bool:
        return bool(self.faults) and all(isinstance(each, judge.Slower) for each in self.faults)

    def __str__(self) -> str:
        return f"{self.stock.failing}/{self.ours.failing}{'!' if self.faults else ''}"


@dataclass
class Matrix:
    cells: dict[str, dict[str, Cell]] = field(default_factory=dict)
    """By disruption, and then by shape."""
    faults: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        shapes = dict.fromkeys(shape for column in self.cells.values() for shape in column)
        rows = [
            ["Shape", *self.cells],
            ["---"] * (1 + len(self.cells)),
            *([shape, *(str(column.get(shape, "")) for column in self.cells.values())] for shape in shapes),
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = (f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in rows)
        legend = 'Seconds in which requests fail, stock/steadypod. "!" marks a cell that is worse in any way.'
        verdict = self.faults or [f"None of {sum(map(len, self.cells.values()))} cells is worse than stock."]
        forecasts = Counter(
            cell.forecast for column in self.cells.values() for cell in column.values() if cell.forecast
        )
        tally = ", ".join(f"{number} {name}" for name, number in forecasts.most_common())
        return "\n".join([*lines, "", legend, f"Forecasts: {tally or 'none'}.", "", *verdict])


def run(cluster: Cluster, shapes: Sequence[Shape], disruptions: Sequence[Disruption]) -> Matrix:
    matrix = Matrix()
    with staged(cluster, shapes) as stage:
        for disruption in disruptions:
            began = time.monotonic()
            cells, faults = _play(stage.among(disruption.only) if disruption.only else stage, disruption)
            if slower := {name: cell.faults for name, cell in cells.items() if cell.is_only_slower}:
                say(f"{disruption.name}: playing these again without the crowd: {slower}")
                again, more = _play(stage.among(slower), disruption)
                cells, faults = cells | again, faults + more
            faults += (f"{name}: {fault}" for name, cell in cells.items() for fault in cell.faults)
            matrix.cells[disruption.name] = cells
            matrix.faults += (f"{disruption.name}, {fault}" for fault in faults)
            say(
                "\n  ".join(
                    [f"{disruption.name}: {time.monotonic() - began:.0f} s, {len(faults)} faults", *faults]
                )
            )
    return matrix


def _play(stage: Stage, disruption: Disruption) -> tuple[dict[str, Cell], list[str]]:
    """The cells, and what went wrong outside any of them."""
    stage.reset(on_victim=disruption.needs_victim)
    forecasts = _forecasts(stage, disruption.forecast) if disruption.forecast else {}
    with observing(stage) as measured:
        scene = Scene(stage, measured, hopeful=disruption.hopeful)
        disruption.act(scene)
        stage.cluster.wait_until_ready()
        scene.settle()

    cells = {}
    luck = judge.luck(measured[stock] for stock, _ in stage.pairs) if disruption.marks_node else 0
    if luck:
        say(f"{disruption.name}: Kubernetes kept some stock pods not ready for {luck} s longer than others")
    for stock, ours in stage.pairs:
        shape = ours.shape
        # No file says that an app is broken, and the lab has no controller to roll out the other kinds.
        is_put_through = not shape.broken and (
            disruption.forecast != "rollout" or shape.kind in ROLLING_KINDS
        )
        forecast = forecasts.get(ours.api.namespace, "") if is_put_through else ""
        faults = judge.faults(
            shape,
            measured[stock],
            measured[ours],
            rounds=scene.rounds,
            hopeful=disruption.hopeful,
            luck=luck,
            must_keep_pods=(disruption.keeps_pods and judge.is_back_in_time(measured[ours]))
            or (disruption.marks_node and (shape.singleton or shape.stays)),
            forecast=forecast,
        )
        cells[shape.name] = Cell(measured[stock], measured[ours], list(faults), forecast)
        if cells[shape.name].faults:
            say(_evidence(ours))
    bystander = measured[stage.bystander]
    if bystander.failing or bystander.marks or not bystander.kept:
        scene.faults.append(f"the bystander was affected: {bystander}")
    scene.faults += (f"node {node} is still tainted" for node in installed.tainted_nodes(stage.cluster.api))
    return cells, scene.faults


def _evidence(twin: Twin) -> str:
    """Later disruptions replace steadypod's pods, and their logs go with them."""
    home = twin.api.within(NAMESPACE)
    pods = (pod for part in installed.PARTS for pod in installed.own_pods(home, part))
    lines = (line for pod in pods for line in home.logs(name_of(pod)).splitlines())
    telling = [line for line in lines if twin.api.namespace in line or '"exc_info"' in line]
    file = LOGS / f"{twin.api.namespace}-{int(time.time())}.log"
    file.write_text("\n".join([*telling, twin.api.kubectl("get", "events")]))
    return f"{twin.shape.name}: its Events and steadypod's log lines are in {file}"


def _forecasts(stage: Stage, scenario: str) -> dict[str, str]:
    """By namespace."""
    command = ("check", "--cluster", "--all-namespaces", "--fail-on=never", "--output=json")
    report = json.loads(run_command(STEADYPOD, *command, env=stage.cluster.api.environment()))
    return {
        each["namespace"]: each["forecast"][scenario]["steadypod"]["verdict"] for each in report["workloads"]
    }
