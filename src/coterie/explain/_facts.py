"""What an explanation knows, as plain data."""

import math
from typing import Any, NamedTuple

NO_GROUPS = "no natural groups"
SHORT_VECTOR = 8  # a box or a colour; anything longer is taken for an embedding

Value = float | str | None


class ColumnUse(NamedTuple):
    """What was done with a column, and why. An unused column with `compare` is set against the clusters afterwards."""

    name: str
    used: bool
    note: str
    compare: bool = True


class Trait(NamedTuple):
    """A way in which a cluster differs from the other rows.

    `level` is "high", "low" or "mid" with the median as `value`, or "mostly" with a category. `strength` runs from 0
    (no different) to 1 (the column alone tells the cluster from the rest).
    """

    column: str
    level: str
    value: Value
    strength: float


class Profile(NamedTuple):
    """One cluster: what sets it apart, its median (or commonest category) by column, and its most central rows.

    `examples` holds the names or texts of the typical rows, if the table has a column of them.
    """

    cluster: int
    size: int
    traits: list[Trait]
    medians: dict[str, Value]
    typical_rows: list[int]
    examples: list[str]


class Condition(NamedTuple):
    """A test on one column. `operator` is ">", "<=", "is" or "is not". An empty cell fails every test."""

    column: str
    operator: str
    value: float | str


class Step(NamedTuple):
    """Rows that meet all the `conditions`, and no earlier step's, go to `cluster`."""

    conditions: list[Condition]
    cluster: int


class Rule(NamedTuple):
    """A few steps that imitate the clustering, and the share of the clustered rows that they get right."""

    steps: list[Step]
    accuracy: float


class Comparison(NamedTuple):
    """How an unused column relates to the clusters: it "matches", is "partly" related, or is "unrelated".

    `association` is Cramér's V. `ari`, the adjusted Rand index, is None for a continuous column.
    """

    column: str
    relation: str
    association: float
    ari: float | None


class Neighbors(NamedTuple):
    """Two clusters that border on each other, and whether there is a clear gap between them."""

    first: int
    second: int
    separated: bool


class Alternative(NamedTuple):
    """Another number of clusters; for small data, also the sizes that it gives and the columns that it cuts along."""

    n_clusters: int
    sizes: list[int]
    columns: list[str]


class Summary(NamedTuple):
    """Everything that is said of the clustering as a whole. docs/explaining.md describes each field."""

    method: str
    n_rows: int
    n_clusters: int
    sizes: list[int]
    n_noise: int
    n_skipped: int
    skipped_rows: list[int]
    n_sampled: int
    verdict: str | None
    borders: list[Neighbors]
    alternatives: list[Alternative]
    clusters: list[Profile]
    rule: Rule | None
    named_columns: bool
    columns: list[ColumnUse]
    comparisons: list[Comparison]
    warnings: list[str]
    joined_by: str | None = None

    @property
    def columns_used(self) -> list[str]:
        return [column.name for column in self.columns if column.used]


def plain(fact: Any) -> Any:
    """Turn a fact into the dicts, lists, strings and finite numbers that JSON allows."""
    if hasattr(fact, "_asdict"):
        fact = fact._asdict()
    if isinstance(fact, dict):
        return {key: plain(value) for key, value in fact.items()}
    if isinstance(fact, list):
        return [plain(item) for item in fact]
    return None if isinstance(fact, float) and not math.isfinite(fact) else fact
