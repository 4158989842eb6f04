"""Imports run one way: a layer uses only those listed before it."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import coterie

LAYERS = [
    {"_limits"},
    {"_files", "_fingerprint", "_runtime", "_text", "_validation"},
    {"geometry"},
    {"_methods"},
    {"_auto"},
    {"explain"},
    {"_estimators"},
    {"datasets", "metrics", "plot", "tables"},
    {"_saving", "dask"},
    {"_cli"},
    {"__main__"},
]
LEVELS = {name: level for level, layer in enumerate(LAYERS) for name in layer}
ROOT = Path(coterie.__file__).parent
FILES = [path.relative_to(ROOT) for path in sorted(ROOT.rglob("*.py")) if path != ROOT / "__init__.py"]


def layer_of(path):
    return path.parts[0].removesuffix(".py")


def names_used(source, package):
    """Every dotted name that is imported, at the top or in a function, or reached as ``coterie.name``."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "coterie":
            yield f"coterie.{node.attr}"


EXPORTS = [name.split(".") for name in names_used((ROOT / "__init__.py").read_text(), "coterie")]
HOMES = {parts[-1]: parts[1] for parts in EXPORTS}


def layers_used(source, package):
    names = {name.split(".")[1] for name in names_used(source, package) if name.startswith("coterie.")}
    return {HOMES.get(name, name) for name in names} - {"__version__"}


def read(path):
    return (ROOT / path).read_text(), ".".join(["coterie", *path.parts[:-1]])


def test_every_way_to_import_is_seen():
    source = "import coterie.plot\nfrom .. import TDMST\ndef f():\n  from ..dask import fit\n  coterie.load()"
    assert layers_used(source, "coterie.geometry") == {"plot", "_estimators", "dask", "_saving"}


def test_every_module_has_a_layer():
    assert {layer_of(path) for path in FILES} == set(LEVELS)


def test_layers_import_one_way():
    backwards = [
        f"{path} uses {used}"
        for path in FILES
        for used in layers_used(*read(path)) - {layer_of(path)}
        if LEVELS[used] >= LEVELS[layer_of(path)]
    ]
    assert not backwards


def test_geometry_and_methods_work_without_scikit_learn():
    numeric = [path for path in FILES if layer_of(path) in ("_runtime", "geometry", "_methods")]
    assert not [path for path in numeric if any(name.startswith("sklearn") for name in names_used(*read(path)))]
