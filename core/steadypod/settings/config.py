"""The installation's own configuration, which the chart keeps in a ConfigMap."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from steadypod import marks
from steadypod.kube.objects import Json, annotations_of, format_time, labels_of
from steadypod.kube.selectors import as_query, selects
from steadypod.settings.levels import Annotations, Resolved, pick, resolve, settings_of
from steadypod.settings.values import parse_switch


@dataclass(frozen=True)
class Config:
    paused: bool = False
    defaults: Annotations = ()
    namespace_selector: Json = field(default_factory=dict)
    agent: bool = False
    """Whether the node agent is installed."""

    @classmethod
    def of(cls, config_map: Json, now: float) -> Config:
        config = cls.parse(config_map.get("data") or {})
        # Times in this format sort as text, which spares parsing whatever someone has put there.
        is_settling = annotations_of(config_map).get(marks.SETTLING_UNTIL, "") > format_time(now)
        return replace(config, paused=True) if is_settling else config

    @classmethod
    def parse(cls, data: Mapping[str, str]) -> Config:
        """Read the ConfigMap's data, in which every key but three names a setting."""
        defaults = dict(data)
        try:
            paused = parse_switch(defaults.pop("paused", False))
        except ValueError:
            # Whoever mistypes the off switch wanted steadypod to stop.
            paused = True
        try:
            selector = _parse_selector(defaults.pop("namespace-selector", ""))
        except ValueError, TypeError, KeyError, AttributeError:
            # Not knowing which namespaces to stay out of, steadypod stays out of all.
            selector, paused = {}, True
        agent = defaults.pop("agent", "") == "true"
        settings = pick({marks.PREFIX + name: value for name, value in defaults.items()})
        return cls(paused, settings, selector, agent)

    def namespace_level(self, namespace: Json | None) -> Annotations | None:
        """A namespace's own settings; None if it is gone, or steadypod is to stay out of it."""
        if namespace is None or not selects(self.namespace_selector, labels_of(namespace)):
            return None
        return settings_of(namespace)

    def resolve(
        self, template: Annotations, workload: Annotations, namespace: Annotations | None
    ) -> Resolved:
        """The settings in force. Pausing counts as opting everything out."""
        if self.paused or namespace is None:
            return resolve()
        return resolve(template, workload, namespace, self.defaults)


def _parse_selector(text: str) -> Json:
    selector: Json = json.loads(text.strip() or "{}")
    if selector.keys() - {"matchLabels", "matchExpressions"}:
        raise ValueError("not a label selector")
    as_query(selector)  # Fails on any malformed requirement.
    return selector
