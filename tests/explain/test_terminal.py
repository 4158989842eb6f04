import polars as pl
import pytest
from rich.cells import cell_len

from coterie.explain import Neighbors
from coterie.explain._words import number, percent
from tests.explain.given import blobs, explain, explain_table, penguins


def test_penguins():
    explanation = penguins(verdict_="overlapping", borders_=[Neighbors(0, 2, False), Neighbors(1, 2, True)])
    assert str(explanation.for_command("penguins.csv", "coterie cluster penguins.csv")) == (
        """\
penguins.csv: 3 clusters in 342 of 344 rows
1 is well separated; 0 and 2 overlap.

#  rows  typical (median)
0   151  low bill_length_mm 38.8, low flipper_length_mm 190
1   123  high flipper_length_mm 216, low bill_depth_mm 15, high body_mass_g 5000
2    68  high bill_length_mm 49.5, high bill_depth_mm 18.45

Rule of thumb (95% right):
  if flipper_length_mm > 206.5   -> 1
  else if bill_length_mm > 43.4  -> 2
  otherwise                      -> 0

Used (standardised): bill_length_mm, bill_depth_mm, flipper_length_mm,
  body_mass_g
Not used, compared afterwards: species matches (ARI 1.00); island partly
  (ARI 0.39); sex, year unrelated
Skipped: rows 4, 272 (too few measurements)"""
    )


@pytest.mark.parametrize(("n_clusters", "n_columns"), [(1, 500), (3, 500), (8, 4), (12, 3), (200, 3), (200, 500)])
@pytest.mark.parametrize("n_warnings", [0, 40])
def test_the_summary_fits_one_screen(n_clusters, n_columns, n_warnings):
    X, labels = blobs([6] * n_clusters, n_columns)
    names = [f"{'很长的列名' * 20} {chr(0x4E00 + j)}" for j in range(n_columns)]
    frame = pl.DataFrame(X, names, orient="row").with_columns(kind=labels % 3, note=labels.astype(str))
    borders = [Neighbors(cluster - 1, cluster, False) for cluster in range(1, n_clusters)]
    warnings = ["Something is odd. " * 20] * n_warnings
    lines = str(explain_table(frame, names, labels, warnings, verdict_="overlapping", borders_=borders)).splitlines()
    assert len(lines) <= 24
    assert max(map(cell_len, lines)) <= 80


def test_a_larger_screen_shows_more_clusters():
    explanation = explain(*blobs([10] * 40, 2))
    assert "more clusters of 10 rows" in str(explanation)
    assert "more clusters" not in explanation.text(height=60)


def test_wide_characters_line_up():
    reason = explain(*blobs([20, 20], 2), names=["体重", "height"]).pair(0, 1)
    assert len({cell_len(line) for line in str(reason).splitlines()[2:5]}) == 1


def test_users_text_cannot_command_the_terminal():
    bad = "\x1b]0;x\x07\x9b\r\u202e"
    X, labels = blobs([20, 20], 1)
    kinds = [f"{bad}{label}" for label in labels]
    frame = pl.DataFrame({bad: X[:, 0], f"k{bad}": kinds, f"u{bad}": kinds, "t": [f"{bad}{i}" for i in range(40)]})
    explanation = explain_table(frame, frame.columns[:2], labels, [bad]).for_command(bad, bad)
    for text in map(str, (explanation, explanation.row(1), explanation.pair(0, 1))):
        assert text.replace("\n", "").isprintable()
        assert "\\x1b" in text


def test_numbers_keep_the_digits_that_matter():
    assert [number(value) for value in (1_700_000_060.4, 38.8, 9999.6, -0.0)] == ["1700000060", "38.8", "10000", "0"]
    assert [percent(share) for share in (0, 0.001, 0.999, 1)] == ["0%", "<1%", "99%", "100%"]
    assert "51.5121" in str(explain([[51.5074]] * 3 + [[51.5121]] * 2, [0, 0, 0, 1, 1]))
