import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError

import coterie
from coterie._saving.values import Decoder, Encoder
from tests._saving.examples import answers, blobs, examples


def reloaded(model, path):
    coterie.save(model, path)
    return coterie.load(path)


def test_a_loaded_model_answers_explains_and_saves_as_the_original(tmp_path):
    for name, (model, X, new) in examples().items():
        loaded = reloaded(model, tmp_path / "first")
        assert repr(loaded) == repr(model), name
        np.testing.assert_equal(answers(loaded, new), answers(model, new), name)
        coterie.save(loaded, tmp_path / "second")
        assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes(), name
        if hasattr(model, "explain"):
            np.testing.assert_array_equal(loaded.labels_, model.labels_)
            assert loaded.explain().rule == model.explain().rule, name
            with pytest.raises(ValueError, match=r"explain\(X\)"):
                loaded.explain().row(0)
            if getattr(model, "metric", None) != "precomputed":
                assert loaded.explain(X).row(0).neighbors == model.explain().row(0).neighbors, name


def test_columns_may_be_named_by_any_collection(tmp_path):
    frame = pd.DataFrame(blobs(3, 0), columns=["a", "b", "c"])
    assert reloaded(coterie.TablePreparer(columns=frame.columns[:2]).fit(frame), tmp_path / "m").columns == ["a", "b"]


def test_a_new_fit_forgets_the_saved_summary(tmp_path):
    loaded = reloaded(examples()["oicc"][0], tmp_path / "model")
    assert reloaded(loaded.fit(blobs(3, 0)[:50]), tmp_path / "model").explain().summary.n_rows == 50


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**70, -0.0, float("inf"), float("nan"), "体重\ud800"],
        {1: (), ("a", 2): {"type": "array"}},
        (np.float32(0.1), np.int8(-3), np.uint64(2**64 - 1), np.True_, np.float64("-inf")),
        [np.array(["a", "b"], dtype=object), np.eye(2, dtype=np.float16), sparse.csr_array(np.eye(3))],
    ],
)
def test_values_keep_their_types(value):
    arrays = []
    encoded = Encoder(lambda array: arrays.append(array) or {"at": len(arrays) - 1}).encode(value, "value")
    decoded = Decoder(lambda node: arrays[node["at"]], 1).decode(json.loads(json.dumps(encoded, allow_nan=False)))
    assert repr(decoded) == repr(value)


def test_arrays_of_any_layout_come_back_writable(tmp_path):
    model = coterie.OICCKMeans().fit(blobs(2, 0))
    model.extra_ = [
        np.arange(6).reshape(2, 3).T,
        np.arange(3, dtype=">i4"),
        np.empty((0, 2)),
        np.array(1.5),
        np.array(["é"]),
    ]
    for found, expected in zip(reloaded(model, tmp_path / "model").extra_, model.extra_, strict=True):
        np.testing.assert_array_equal(found, expected)
        assert (found.shape, found.flags.writeable, found.dtype.isnative) == (expected.shape, True, True)


def test_what_cannot_be_saved_is_named_and_spares_the_earlier_file(tmp_path):
    path = tmp_path / "model"
    path.write_text("earlier")
    with pytest.raises(TypeError, match="not a KMeans"):
        coterie.save(KMeans(), path)
    with pytest.raises(NotFittedError):
        coterie.save(coterie.TDMST(), path)
    model = coterie.OICCKMeans().fit(blobs(2, 0))
    model.callback = print
    with pytest.raises(TypeError, match=r"OICCKMeans\.callback"):
        coterie.save(model, path)
    assert path.read_text() == "earlier"


def test_the_file_is_a_plain_archive_without_the_training_data(tmp_path):
    coterie.save(coterie.OICCKMeans().fit(X := blobs(2, 0)), tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive, np.load(tmp_path / "model", allow_pickle=False) as arrays:
        assert json.loads(archive.read("model.json"))["model"]["tag"] == "oicc-kmeans"
        assert X.shape not in [arrays[name].shape for name in archive.namelist() if name.endswith(".npy")]
