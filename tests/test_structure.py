"""Rules about the source that import-linter and ruff can't state."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = "evidence", "percept", "replay", "visualizer"


@pytest.fixture(scope="module")
def modules():
    paths = (path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    return {str(path.relative_to(ROOT)): ast.parse(path.read_bytes()) for path in paths}


def test_no_two_classes_share_a_name(modules):
    places = defaultdict(list)
    for path, module in modules.items():
        for node in module.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                places[node.name].append(path)
    assert "Incident" in places
    assert not {name: paths for name, paths in places.items() if len(paths) > 1}


def test_every_module_says_what_it_is_for(modules):
    assert not [path for path, module in modules.items() if not ast.get_docstring(module)]
