"""Label selectors."""

from collections.abc import Mapping

from steadypod.kube.objects import Json


def requirements_of(selector: Json) -> list[Json]:
    """A selector as one list of expressions."""
    equalities = (selector.get("matchLabels") or {}).items()
    return [
        *({"key": key, "operator": "In", "values": [value]} for key, value in equalities),
        *(selector.get("matchExpressions") or ()),
    ]


def selects(selector: Json | None, labels: Mapping[str, str]) -> bool:
    """Whether the labels match. As in Kubernetes, an empty selector matches all and a null one nothing."""
    if selector is None or not (selector.get("matchLabels") or {}).items() <= labels.items():
        return False
    return all(_holds(each, labels) for each in selector.get("matchExpressions") or ())


def as_query(selector: Json) -> str:
    """The selector in the syntax of a `labelSelector` parameter."""
    forms = {
        "In": "{key} in ({values})",
        "NotIn": "{key} notin ({values})",
        "Exists": "{key}",
        "DoesNotExist": "!{key}",
    }
    return ",".join(
        forms[each["operator"]].format(key=each["key"], values=",".join(each.get("values") or ()))
        for each in requirements_of(selector)
    )


def _holds(requirement: Json, labels: Mapping[str, str]) -> bool:
    key: str = requirement["key"]
    operator: str = requirement["operator"]
    if operator in ("In", "NotIn"):
        return (labels.get(key) in (requirement.get("values") or ())) == (operator == "In")
    return operator == ("Exists" if key in labels else "DoesNotExist")
