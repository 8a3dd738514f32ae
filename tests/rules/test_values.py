"""Values are read as people type them, and a bad one comes back with its fix."""

import pytest

from steadypod.settings.levels import resolve
from steadypod.settings.schema import NAMES, Settings
from tests.rules.admission.builders import level

GOOD = {
    "enabled": {
        "true": True,
        "True": True,
        " YES ": True,
        "'on'": True,
        "1": True,
        "False": False,
        "0": False,
    },
    "drain-seconds": {
        "10": 10,
        " 10 ": 10,
        '"10"': 10,
        "010": 10,
        "10.0": 10,
        "10s": 10,
        "10 Seconds": 10,
        "2m": 120,
        "1.5min": 90,
        "1m 30s": 90,
        "1H": 3600,
        "0": 0,
    },
    "keep-failed-seconds": {"7d": 604800, "1.1h": 3960},
    "readiness-path": {
        "/readyz": "/readyz",
        " readyz ": "/readyz",
        "/Up?a=b%20c": "/Up?a=b%20c",
        "/off": "/off",
    },
    "readiness-port": {"8080": 8080, " 65535 ": 65535, "HTTP": "http", "9p-alt": "9p-alt"},
}
BAD = [
    ("enabled", ["", "ture", "2"], 'use "true" or "false"'),
    ("drain-seconds", ["", "soon", "-1", "0.5", "500ms", "1e3", "1.2.3", "nan", "1m30"], "use whole seconds"),
    ("drain-seconds", ["3601", "2h", "9" * 256], "less than or equal to 3600"),
    ("drain-seconds", ["1" * 257], "at most 256 characters"),
    ("unready-seconds", ["0"], "greater than or equal to 1"),
    ("liveness-grace-seconds", ["0"], "greater than or equal to 1"),
    ("surge-timeout-seconds", ["0"], "greater than or equal to 1"),
    ("readiness-path", ["", "/a b", "/é", "/100%", "http://web/up", "//web/up"], "use a URL path"),
    ("readiness-path", ["localhost:8080/up", ":8080/up", "true", "Off", "none"], "use a URL path"),
    ("readiness-port", ["", "0", "65536", "-1", "80/TCP", "a--b", "a_b", "a" * 16], "from 1 to 65535"),
]


@pytest.mark.parametrize(
    ("name", "text", "value"), [(name, *each) for name, cases in GOOD.items() for each in cases.items()]
)
def test_a_good_value(name, text, value):
    resolved = resolve(level(**{name: text}))
    assert (getattr(resolved.settings, NAMES[name]), resolved.problems) == (value, ())


@pytest.mark.parametrize(("name", "text", "fix"), [(n, text, fix) for n, texts, fix in BAD for text in texts])
def test_a_bad_value(name, text, fix):
    resolved = resolve(level(**{name: text}))
    (problem,) = resolved.problems
    assert fix in problem.fix
    assert resolved.settings == Settings()
