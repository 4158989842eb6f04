"""What a model file may hold, and how older files are brought up to date.

A file names a class by its tag, never by its place in the code. A class may move or be renamed, but a tag keeps its
meaning for ever. When the saved fields of a class change, add a migration: that raises the version.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

CLASSES = {
    "auto": "coterie._estimators.auto:AutoCluster",
    "auto.axes": "coterie._auto.axes:Axes",
    "auto.clusters": "coterie._auto.fitting:Clusters",
    "auto.columns": "coterie.geometry._precomputed:Columns",
    "auto.contacts": "coterie._auto.borders:Contacts",
    "auto.frame": "coterie._auto.routing:Frame",
    "auto.hierarchy": "coterie._auto.hierarchy:Hierarchy",
    "auto.mixture": "coterie._auto.density:Mixture",
    "auto.structure": "coterie._auto.fitting:Structure",
    "asca": "coterie:ASCA",
    "chain-clustering": "coterie:ChainClustering",
    "oicc-kmeans": "coterie:OICCKMeans",
    "tdmst": "coterie:TDMST",
    "summary": "coterie.explain:Summary",
    "summary.alternative": "coterie.explain:Alternative",
    "summary.column": "coterie.explain:ColumnUse",
    "summary.comparison": "coterie.explain:Comparison",
    "summary.condition": "coterie.explain:Condition",
    "summary.neighbors": "coterie.explain:Neighbors",
    "summary.profile": "coterie.explain:Profile",
    "summary.rule": "coterie.explain:Rule",
    "summary.step": "coterie.explain:Step",
    "summary.trait": "coterie.explain:Trait",
    "table": "coterie.tables:TableCluster",
    "table.field": "coterie.tables._parsing:Field",
    "table.preparer": "coterie.tables:TablePreparer",
    "table.spelling": "coterie.tables._numbers:Spelling",
    "table.step": "coterie.tables._plan:Step",
}

# MIGRATIONS[0] takes the tag and the fields of an object in a version 1 file, and returns its fields in version 2.
MIGRATIONS: list[Callable[[str, dict[str, Any]], dict[str, Any]]] = []


def current_version() -> int:
    return 1 + len(MIGRATIONS)


def class_of(tag: str) -> Any:
    module, name = CLASSES[tag].split(":")
    return getattr(import_module(module), name)


def tag_of(cls: type) -> str | None:
    # Matching the name first spares importing the modules of all the other classes.
    namesakes = (tag for tag, home in CLASSES.items() if home.endswith(f":{cls.__name__}"))
    return next((tag for tag in namesakes if class_of(tag) is cls), None)
