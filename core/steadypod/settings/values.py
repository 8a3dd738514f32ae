"""The types of setting values, read as people type them."""

import re
from typing import Annotated

from pydantic import BeforeValidator

LONGEST_VALUE = 256

_SWITCH_WORDS = dict.fromkeys(("true", "yes", "on", "1", "enabled"), True) | dict.fromkeys(
    ("false", "no", "off", "0", "disabled"), False
)
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"([0-9]+(?:\.[0-9]+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
_NOT_A_PATH = r"^\w*:?//|^[\w.-]*:[0-9]|%(?![0-9A-Fa-f]{2})"
_PORT_NAME = r"(?=.*[a-z])(?=.{1,15}$)[a-z0-9]+(-[a-z0-9]+)*"


def _bare(value: object) -> str:
    text = str(value)
    if len(text) > LONGEST_VALUE:
        raise ValueError(f"use at most {LONGEST_VALUE} characters")
    return text.strip().strip("\"'").strip()


def parse_switch(value: object) -> bool:
    switch = _SWITCH_WORDS.get(_bare(value).lower())
    if switch is None:
        raise ValueError('use "true" or "false"')
    return switch


def parse_seconds(value: object) -> int:
    text = _bare(value).lower()
    if re.fullmatch(r"[0-9.]+", text):
        text += "s"
    if re.fullmatch(f"(?:{_AMOUNT})+", text):
        amounts = re.findall(_AMOUNT, text)
        seconds = round(sum(float(number) * _UNIT_SECONDS[unit[0]] for number, unit in amounts), 6)
        if seconds == int(seconds):
            return int(seconds)
    raise ValueError('use whole seconds, such as "10", "10s" or "2m"')


def _parse_path(value: object) -> str:
    text = _bare(value)
    # Taken for a path, "off" or "localhost:8080/ready" would keep every pod from becoming ready.
    is_word = text.lower() in (*_SWITCH_WORDS, "none", "null")
    if is_word or not re.fullmatch(r"[!-~]+", text) or re.search(_NOT_A_PATH, text):
        raise ValueError('use a URL path, such as "/readyz"')
    return "/" + text.removeprefix("/")


def _parse_port(value: object) -> int | str:
    text = _bare(value).lower()
    if re.fullmatch(r"[0-9]+", text) and 0 < int(text) < 65536:
        return int(text)
    if re.fullmatch(_PORT_NAME, text):
        return text
    raise ValueError("use a number from 1 to 65535, or the name of a container port")


Switch = Annotated[bool, BeforeValidator(parse_switch)]
Seconds = Annotated[int, BeforeValidator(parse_seconds)]
UrlPath = Annotated[str, BeforeValidator(_parse_path)]
Port = Annotated[int | str, BeforeValidator(_parse_port)]
