import numpy as np
import pytest

from coterie.metrics import chain_validity_index, class_matched_scores


@pytest.mark.parametrize("seed", range(5))
def test_scores_match_a_search_over_all_pairs(seed):
    rng = np.random.default_rng(seed)
    truth, found = rng.choice(list("abc"), 60), rng.integers(-1, 6, 60)
    by_f, by_recall = class_matched_scores(truth, found), class_matched_scores(truth, found, match="recall")
    for i, name in enumerate(by_f.classes):
        pairs = [(np.mean(truth[found == c] == name), np.mean(found[truth == name] == c)) for c in set(found)]
        assert by_f.f[i] == pytest.approx(max(2 * p * r / (p + r) for p, r in pairs if p))
        assert (by_f.precision[i], by_f.recall[i]) in pairs
        assert by_recall.recall[i] == max(r for _, r in pairs)


def test_the_average_weighs_classes_by_size():
    assert class_matched_scores([0, 0, 0, 1], [5, 5, 5, 5]).average() == pytest.approx((0.625, 1, 0.742857))


@pytest.mark.parametrize(
    ("truth", "message"),
    [([0], "1 labels"), ([], "not empty"), ([[0, 1]], "one-dim"), ([0, np.nan], "row 1"), (["a", None], "row 1")],
)
def test_bad_labels_are_refused(truth, message):
    with pytest.raises(ValueError, match=message):
        class_matched_scores(truth, [0, 1])


def test_the_index_of_too_few_rows_is_empty():
    index = chain_validity_index([[0], [1], [1], [7]])
    assert len(index.K) == 0
    assert index.n_clusters() == 1
    with pytest.raises(ValueError, match="rule"):
        index.n_clusters("peak")
