"""The product stays easy to find one's way in."""

import ast
from collections import Counter

from lab.paths import ROOT

MODULES = [file for part in ("core", "webhook", "operator", "cli") for file in (ROOT / part).rglob("*.py")]


def test_no_folder_has_more_than_twelve_modules():
    sizes = Counter(file.parent for file in MODULES)
    assert {folder: size for folder, size in sizes.items() if size > 12} == {}


def test_no_public_class_name_stands_for_two_things():
    nodes = (node for file in MODULES for node in ast.parse(file.read_text()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []
