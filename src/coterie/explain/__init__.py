"""What sets clusters apart, as data that prints well. Start from ``model.explain()``."""

from ._data import Table
from ._explanation import DataUnavailableError, Explanation, explain_model, saved_explanation
from ._facts import Alternative, ColumnUse, Comparison, Condition, Neighbors, Profile, Rule, Step, Summary, Trait
from ._reasons import Cell, Difference, PairReason, RowReason

__all__ = [
    "Alternative",
    "Cell",
    "ColumnUse",
    "Comparison",
    "Condition",
    "DataUnavailableError",
    "Difference",
    "Explanation",
    "Neighbors",
    "PairReason",
    "Profile",
    "RowReason",
    "Rule",
    "Step",
    "Summary",
    "Table",
    "Trait",
    "explain_model",
    "saved_explanation",
]
