import numpy as np

from coterie._methods.numbering import number_by_size


def test_larger_clusters_come_first_and_then_earlier_ones():
    assert number_by_size(np.array([7, 2, 4, 4])).tolist() == [1, 2, 0, 0]


def test_weights_count_and_light_clusters_are_dropped():
    assert number_by_size(np.array([7, 2, 4, 4]), np.array([1.0, 5, 1, 1]), min_size=2).tolist() == [-1, 0, 1, 1]
