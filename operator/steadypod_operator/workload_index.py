"""What the watches have shown, kept small: just enough to know what deserves a pass, and when."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from steadypod import marks
from steadypod.cluster.installation import Installation
from steadypod.kube.objects import Json, Key, annotations_of, is_terminating, key_of, labels_of, name_of
from steadypod.model.decisions import Plan
from steadypod.model.stops import stop_of
from steadypod.model.workloads import Workload, parent_of
from steadypod.rules.handover import record
from steadypod.settings.levels import Annotations, Level, Resolved, pick
from steadypod_operator.queue import Lane


class _Gist(NamedTuple):
    template: Annotations
    workload: Annotations
    recreate: bool
    generation: int | None


class WorkloadIndex:
    def __init__(self, installation: Installation, enqueue: Callable[[Key, Lane], None]) -> None:
        self._installation = installation
        self._enqueue = enqueue
        self._namespaces: dict[str, Json] = {}
        self._workloads: dict[str, dict[Key, _Gist]] = defaultdict(dict)
        self.marked_pods: dict[Key, Key | None] = {}
        """Each with its workload, if it is in a handover."""
        self._given: set[Key] = set()
        """Workloads that were seen opted in, and whose pods may have tolerations to give back."""

    def see_workload(self, obj: Json, event: str | None) -> None:
        """`event` is None for an object that was listed rather than changed."""
        key = key_of(obj)
        if parent := parent_of(obj):
            self.forget(key)
            owner = Key(parent["kind"], key.namespace, parent["name"])
            # Its copy of the settings outlasts an opt-out that was made while no operator ran.
            if event is None and marks.ENABLED in annotations_of(obj):
                self._given.add(owner)
            if event or not self.deserves_pass(owner):
                self._consider(owner, self._lane_for_progress(owner) if event else Lane.RESYNC)
        elif event == "DELETED":
            self.forget(key)
        else:
            workload = Workload.of(obj)
            generation = obj["metadata"].get("generation")
            gist = _Gist(workload.template_annotations, workload.annotations, workload.recreate, generation)
            is_same = gist == self._workloads[key.namespace].get(key)
            self._workloads[key.namespace][key] = gist
            lane = self._lane_for_progress(key) if is_same else Lane.CHANGE
            self._consider(key, lane if event else Lane.RESYNC)

    def see_namespace(self, obj: Json, event: str | None) -> None:
        name = name_of(obj)
        if event == "DELETED":
            self._namespaces.pop(name, None)
            self._given -= self._workloads.pop(name, {}).keys()
            return
        gist = {"metadata": {"labels": labels_of(obj), "annotations": dict(pick(annotations_of(obj)))}}
        if gist != self._namespaces.get(name):
            self._namespaces[name] = gist
            for key in self._workloads.get(name, ()):
                self._consider(key, Lane.CHANGE if event else Lane.RESYNC)

    def see_marked_pod(self, pod: Json, event: str | None) -> None:
        key, workload = key_of(pod), record.workload_of(pod)
        # A rollout of older pods delays every deletion, and nothing in its workload waits for one.
        is_delayed = marks.STOPPING in annotations_of(pod) and not record.read(pod)
        if event == "DELETED" or not (record.is_marked(pod) or stop_of(pod)):
            self.marked_pods.pop(key, None)
        else:
            self.marked_pods[key] = None if is_delayed else workload
            if not (is_delayed and is_terminating(pod)):
                self._enqueue(key, Lane.CHANGE)
                return
        if workload:
            self._consider(workload, Lane.PROGRESS if is_delayed else Lane.CHANGE)

    def forget(self, key: Key) -> None:
        self.marked_pods.pop(key, None)
        self._given.discard(key)
        self._workloads.get(key.namespace, {}).pop(key, None)

    def note(self, key: Key, plan: Plan) -> None:
        """A workload that has opted out gets passes until one finds nothing to undo."""
        if not self._installation.config.paused and not any(each.writes for each in plan.decisions):
            resolved = self._resolved(key)
            if not (resolved and resolved.settings.enabled):
                self._given.discard(key)

    def resync(self) -> None:
        for key in self.marked_pods:
            self._enqueue(key, Lane.CHANGE)
        for workloads in self._workloads.values():
            for key in workloads:
                self._consider(key, Lane.RESYNC)

    def deserves_pass(self, key: Key) -> bool:
        resolved = self._resolved(key)
        # A misspelt opt-in opts nothing in, and is what users most need to hear about.
        return resolved is not None and (resolved.settings.enabled or bool(resolved.problems))

    def coverage(self) -> Counter[tuple[str, str]]:
        """How many workloads of each namespace have opted in, and how many have not."""
        counts: Counter[tuple[str, str]] = Counter()
        for namespace, workloads in self._workloads.items():
            level = self._installation.config.namespace_level(self._namespaces.get(namespace))
            for gist in workloads.values() if level is not None else ():
                settings = self._installation.config.resolve(gist.template, gist.workload, level).settings
                state = (
                    "not-opted-in" if not settings.enabled else "dry-run" if settings.dry_run else "opted-in"
                )
                counts[namespace, state] += 1
        return counts

    def _lane_for_progress(self, key: Key) -> Lane:
        """A handover waits for just such a change."""
        return Lane.CHANGE if key in self.marked_pods.values() else Lane.PROGRESS

    def _resolved(self, key: Key) -> Resolved | None:
        if (gist := self._workloads.get(key.namespace, {}).get(key)) is None:
            return None
        config = self._installation.config
        return config.resolve(
            gist.template, gist.workload, config.namespace_level(self._namespaces.get(key.namespace))
        )

    def _consider(self, key: Key, lane: Lane) -> None:
        if (resolved := self._resolved(key)) is None:
            return
        opts_out = resolved.sources.get("enabled") in (Level.TEMPLATE, Level.WORKLOAD)
        # An opt-out in so many words may have been made while no operator ran.
        if resolved.settings.enabled or (opts_out and lane is Lane.RESYNC):
            self._given.add(key)
        if resolved.problems or (key in self._given and not self._installation.config.paused):
            # A stuck Recreate rollout is an outage, and no change will come to report it.
            recreate = self._workloads[key.namespace][key].recreate
            self._enqueue(key, max(lane, Lane.CHANGE) if recreate else lane)
