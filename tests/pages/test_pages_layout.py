import ast
from graphlib import TopologicalSorter
from pathlib import Path

import toolkit.pages


def test_no_imports_form_a_circle():
    root, graph = Path(toolkit.pages.__file__).parents[2], {}
    for path in Path(toolkit.pages.__file__).parent.rglob("[!_]*.py"):
        imports = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        name = ".".join(path.relative_to(root).with_suffix("").parts)
        graph[name] = {each.module for each in imports} | {
            f"{each.module}.{alias.name}" for each in imports for alias in each.names
        }
    assert "toolkit.pages.page" in graph["toolkit.pages.reading"]
    TopologicalSorter(graph).prepare()
