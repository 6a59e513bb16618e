"""Imports point down the table in docs/method.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_imports_point_down_the_documented_layers():
    table = (ROOT / "docs/method.md").read_text().partition("## Layout")[2]
    rows = re.findall(r"^\| (`.*?) \|", table, re.M)
    depth = {name: n for n, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}
    upward = []
    for file in (ROOT / "toolkit").rglob("*.py"):
        part = file.relative_to(ROOT / "toolkit").parts[0].removesuffix(".py")
        if part in ("__init__", "__main__"):
            continue
        assert part in depth, f"{part} is in no layer"
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("toolkit"):
                imported = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                others = set(imported) - {part, "__version__"}
                upward += [(file.name, other) for other in others if depth[other] <= depth[part]]
    assert not upward
