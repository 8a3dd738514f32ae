"""An object held against the schema, and its first fault told in one sentence."""

import re
from functools import cache
from typing import Any, get_args, get_type_hints, is_typeddict

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from steadypod.kube.objects import Json, dig, quoted
from steadypod_cli.manifests.located import InputError, Steps, locate
from steadypod_cli.manifests.parser import TemplateError
from steadypod_cli.manifests.schema import GROUPS, SPECS, Wanted, object_with

# By pydantic's error type. The schema's own validators put theirs in the error's context.
_WANTED = {
    "string_type": Wanted("text", any_text=True),
    "int_type": Wanted("a whole number", number=True),
    "bool_type": Wanted("true or false"),
    "dict_type": Wanted("a mapping"),
    "list_type": Wanted("a list"),
}
_PLACEHOLDER = re.compile(r"\{\{|^\$[{(]")


def validate(obj: Json) -> None:
    kind = obj["kind"]
    spec = SPECS[GROUPS[kind], kind]
    try:
        # The copy that pydantic returns has lost the lines, and the fields that the schema leaves out.
        _adapter(spec).validate_python(obj, strict=True)
    except ValidationError as error:
        raise _explain(obj, spec, error.errors(include_url=False)[0]) from None
    if not (obj["metadata"].get("name") or obj["metadata"].get("generateName")):
        raise _fault(obj, ("metadata", "name"), "is missing")
    if kind == "Rollout" and not (dig(obj, "spec", "template") or dig(obj, "spec", "workloadRef")):
        raise _fault(obj, ("spec", "template"), "is missing")


@cache
def _adapter(spec: type) -> TypeAdapter[Any]:
    """Built on first use, as each takes milliseconds and a file holds few kinds."""
    return TypeAdapter(object_with(spec))


def _explain(obj: Json, spec: type, error: ErrorDetails) -> InputError:
    steps, value = error["loc"], error["input"]
    if error["type"] == "missing" or (value == [] and _is_required(spec, steps)):
        return _fault(obj, steps, "is missing")
    if isinstance(value, str) and _PLACEHOLDER.search(value):
        return TemplateError(locate(obj, *steps))
    wanted = _WANTED.get(error["type"]) or error["ctx"]["wanted"]
    return _fault(obj, steps, f"must be {wanted.description}, not {_found(value, wanted)}")


def _is_required(spec: type, steps: Steps) -> bool:
    holder = object_with(spec)
    for step in steps[:-1]:
        holder = get_type_hints(holder)[str(step)] if is_typeddict(holder) else get_args(holder)[-1]
    return is_typeddict(holder) and steps[-1] in holder.__required_keys__


def _found(value: object, wanted: Wanted) -> str:
    if isinstance(value, str):
        return quoted(value) + ("; remove the quotes" if value.isdigit() and wanted.number else "")
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None:
        return "empty"
    return str(value).lower() + ("; put it in quotes" if wanted.any_text else "")


def _fault(obj: Json, steps: Steps, complaint: str) -> InputError:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:100]}" for step in steps)
    return InputError(locate(obj, *steps), f"in a {obj['kind']}, {path[1:]} {complaint}")
