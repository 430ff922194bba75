"""The folders and modules of each package depend on each other in one direction only."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from itertools import count
from pathlib import Path

ROOT = Path(__file__).parent.parent
FILES = {
    path.relative_to(ROOT / folder).with_suffix("").parts: path
    for folder in ("model", "service")
    for path in (ROOT / folder).glob("cldssm*/**/*.py")
}


def module_for(parts):
    """The file that `from a.b import c` reaches, whether c is a module, a package or a name in one."""
    choices = [parts, (*parts, "__init__"), parts[:-1], (*parts[:-1], "__init__")]
    return next((choice for choice in choices if choice in FILES), None)


def imports(node):
    """Those inside functions count too, but not those that only a type checker follows."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        yield from filter(None, (module_for(tuple(f"{prefix}{alias.name}".split("."))) for alias in node.names))
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def dependencies():
    """An import counts between the two folders or files at which the paths of its modules part."""
    graph = defaultdict(set)
    for module, path in FILES.items():
        for other in set(imports(ast.parse(path.read_text(encoding="utf-8")))) - {module}:
            depth = next(n for n in count(1) if module[:n] != other[:n])
            graph[".".join(module[:depth])].add(".".join(other[:depth]))
    return graph


def test_there_is_no_cycle_and_the_library_does_not_import_the_service():
    graph = dependencies()
    TopologicalSorter(graph).prepare()  # its error names the cycle
    assert graph["cldssm_service"] == {"cldssm"}
    assert not graph["cldssm"]
