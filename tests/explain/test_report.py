import datetime
import json
import re
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from tests.explain.browser import CHROMIUM, browse
from tests.explain.given import blobs, explain, explain_table, penguins

MARKUP = "\"'><img src=x>{{7*7}}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def report(explanation, folder):
    explanation.write_report(folder / "report.html")
    return (folder / "report.html").read_text()


def hostile():
    X, labels = blobs([30, 20], 2)
    kinds = [f"{MARKUP}{label}" for label in labels]
    texts = [f"{MARKUP}{'long' * 50}{row}" for row in range(50)]
    cells = [X[:, 0], X[:, 1], kinds, kinds, texts]
    frame = pl.DataFrame(dict(zip([MARKUP, "W" * 300, f"k{MARKUP}", f"u{MARKUP}", f"t{MARKUP}"], cells, strict=True)))
    return explain_table(frame, frame.columns[:3], labels, [MARKUP]).for_command(MARKUP, MARKUP)


def test_the_report_has_every_part_in_order_and_needs_no_network(tmp_path):
    html = report(
        penguins(outlier_scores_=np.linspace(0, 1, 342)).for_command("birds.csv", "coterie cluster"), tmp_path
    )
    assert re.findall(r'<section id="(\w+)"', html) == [
        "clusters",
        "picture",
        "columns",
        "unused",
        "distributions",
        "rows",
    ]
    page = Page(html)
    for words in ("3 clusters in 342 of 344 rows", "flipper_length_mm > 206.5", "rows 4, 272", "coterie cluster"):
        assert words in page.text
    assert re.search(r"Outlying.*?>344</td>", html, re.DOTALL)
    assert page.tags.count("circle") >= 342
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert "url(" not in html


def test_markup_stays_text(tmp_path):
    for html in (report(hostile(), tmp_path), hostile()._repr_html_()):
        page = Page(html)
        assert not {"img", "script"} & set(page.tags)
        assert MARKUP in page.text


def test_the_size_of_the_report_is_bounded(tmp_path):
    X, labels = blobs([20] * 6_000, 12)
    assert len(report(explain(X, labels), tmp_path)) < 1_000_000


def test_the_picture_finds_the_columns_that_separate(tmp_path):
    labels = np.repeat([0, 1, 2], 100)
    X = np.random.default_rng(0).normal(0, 50, (300, 8))
    X[:, [2, 5]] = X[:, [2, 5]] / 50 + 9 * np.eye(3)[labels, :2]
    assert re.findall(r'class="title"[^>]*>(\w+)', report(explain(X, labels), tmp_path)) == ["x2", "x5"]


def test_one_far_row_does_not_squeeze_the_picture(tmp_path):
    X, labels = blobs([300, 200], 2)
    X[0] = -1e6
    html = report(explain(X, labels), tmp_path)
    assert "drawn at its edge" in html
    assert np.std([float(x) for x in re.findall(r'<circle class="c\d" cx="([\d.]+)"', html)]) > 100


@pytest.mark.filterwarnings("error")
def test_a_stray_far_beyond_tiny_values_does_not_overflow(tmp_path):
    X, labels = blobs([300, 200], 2)
    X *= 1e-200
    X[0] = -1e150
    assert "drawn at its edge" in report(explain(X, labels), tmp_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(120))
def test_odd_data_gives_finite_facts_and_pages(seed, tmp_path):
    random = np.random.default_rng(seed)
    n_rows, n_columns = random.choice([1, 2, 3, 12, 60]), random.choice([1, 2, 3, 40])
    X = random.normal(size=(n_rows, n_columns))
    X = [X, X * 0, X.round(), np.exp(5 * X), X * 1e300 / 9, X * 1e-300, X + 1.7e9, (X > 1) * 1.0][random.integers(8)]
    labels = random.integers(-1, random.choice([0, 1, 2, 30]), n_rows)
    labels[labels >= 0] = np.unique(labels[labels >= 0], return_inverse=True)[1]
    small = X / max(np.abs(X).max(), 1)
    between = cdist(small, small)
    match seed % 6:
        case 0 | 1:
            explanation = explain(X, labels, metric=["euclidean", "cosine"][seed % 6])
        case 2:
            explanation = explain(sparse.csr_array(X), labels, metric="cosine")
        case 3:
            explanation = explain(sparse.csr_array(between) if seed % 4 == 1 else between, labels, metric="precomputed")
        case _:
            extras = {
                "a": small[:, 0],
                "gaps": [None if random.random() < 0.7 else 1.5 for _ in labels],
                "kind": pl.Series([None if label < 1 else str(label % 3) for label in labels], dtype=pl.String),
                "day": [datetime.date(2020, 1, 1) + datetime.timedelta(days=40 * row) for row in range(n_rows)],
                "flag": labels > 0,
                "huge": np.where(labels == 0, np.inf, X[:, 0]),
            }
            explanation = explain_table(pl.DataFrame(extras), ["a", "gaps", "kind"][: 1 + 2 * (seed % 2)], labels)

    parts = [explanation, explanation.row(0), *([explanation.pair(0, 1)] if labels.max() > 0 else [])]
    assert sum(explanation.summary.sizes) + explanation.summary.n_noise == n_rows
    for part in parts:
        json.dumps(part.to_dict(), allow_nan=False)
    for text in (*map(str, parts), explanation._repr_html_(), report(explanation, tmp_path)):
        assert not re.search(r"\b(nan|inf|None)\b", text)


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
def test_in_a_browser_nothing_overflows_and_markup_is_inert(tmp_path):
    """The reports allow no script, so a page around them does the measuring."""
    for name, explanation in {"birds": penguins(), "hostile": hostile()}.items():
        explanation.write_report(tmp_path / f"{name}.html")
    frames = [
        f'<iframe src="{name}.html" width="{width}"></iframe>' for name in ("birds", "hostile") for width in (420, 1280)
    ]
    measure = """onload = () => document.body.textContent = JSON.stringify(Array.from(frames, ({document: page}) => ({
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        images: page.images.length,
        dots: [...page.querySelectorAll("#picture circle")].filter(dot => dot.getBoundingClientRect().width).length
    })))"""
    (tmp_path / "frames.html").write_text(f"{''.join(frames)}<script>{measure}</script>")
    dom = browse(tmp_path / "frames.html", "--allow-file-access-from-files", "--dump-dom")
    found = json.loads(Page(dom).text)
    assert [(page["overflow"], page["images"]) for page in found] == [(0, 0)] * 4
    assert [page["dots"] for page in found] == [342 + 3] * 2 + [50 + 2] * 2
