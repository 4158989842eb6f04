"""Whatever the file holds, loading gives a model or a ModelFileError, in little memory."""

import io
import pickle
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest

import coterie
from tests._saving.examples import SAVED
from tests.fuzz.models import rewrite

MODEL = SAVED / "version-1" / "tdmst.coterie"


@pytest.mark.parametrize("contents", [b"", b"a,b\n1,2\n", pickle.dumps({"a": 1})])
def test_other_files_are_not_models(tmp_path, contents):
    (tmp_path / "other").write_bytes(contents)
    with pytest.raises(coterie.ModelFileError, match="other is not a coterie model"):
        coterie.load(tmp_path / "other")


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    path = rewrite(MODEL, tmp_path / "model", lambda manifest, _: manifest.update(version=999, model="?"), sign=False)
    with pytest.raises(coterie.ModelFileError, match=r"version 999.*upgrade"):
        coterie.load(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest, _: manifest["model"]["fields"].pop("labels_"),
        lambda _, members: members.update({"arrays/0.npy": members["arrays/1.npy"]}),
        lambda _, members: members.pop("arrays/0.npy"),
    ],
)
def test_an_edited_file_is_refused(tmp_path, change):
    with pytest.raises(coterie.ModelFileError, match="is damaged"):
        coterie.load(rewrite(MODEL, tmp_path / "model", change, sign=False))


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest, _: manifest["model"].update(tag="builtins:print"),
        lambda manifest, _: manifest["model"]["fields"].update(predict=1),
        lambda manifest, _: manifest["model"]["fields"].update(__class__=1),
        lambda manifest, _: manifest.update(model=[1]),
    ],
)
def test_a_file_cannot_name_or_replace_code(tmp_path, change):
    with pytest.raises(coterie.ModelFileError, match="is damaged"):
        coterie.load(rewrite(MODEL, tmp_path / "model", change))


def array_file(descr, shape, body):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})
    return file.getvalue() + body


@pytest.mark.parametrize(
    ("descr", "shape", "n_bytes", "compression"),
    [
        ("|O", (1,), 8, zipfile.ZIP_STORED),
        ("<f8", (10**9,), 8, zipfile.ZIP_STORED),
        ("<U0", (10**9,), 0, zipfile.ZIP_STORED),
        ("<f8", (10**6,), 8 * 10**6, zipfile.ZIP_DEFLATED),
    ],
)
def test_pickled_or_oversized_arrays_are_refused_unread(tmp_path, descr, shape, n_bytes, compression):
    def change(manifest, members):
        members["extra"] = array_file(descr, shape, bytes(n_bytes))
        manifest["model"]["fields"]["x"] = {"type": "array", "member": "extra", "crc32": zlib.crc32(members["extra"])}

    path = rewrite(MODEL, tmp_path / "model", change, compression=compression)
    coterie.load(MODEL)  # Imports are not what is measured.
    tracemalloc.start()
    try:
        with pytest.raises(coterie.ModelFileError, match="is damaged"):
            coterie.load(path)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("auto", lambda model: model._structure.mixture.rivals.fill(99)),
        ("auto", lambda model: model._structure.hierarchy.links.fill(0)),
        ("auto", lambda model: model._clusters.of_leaves.fill(-1)),
        ("auto-sparse", lambda model: model._structure.points.indptr.put(-1, 0)),
        ("oicc", lambda model: setattr(model, "_origin", model._origin[1:])),
        ("asca", lambda model: setattr(model, "anchors_", model.anchors_[:, 1:])),
        ("preparer", lambda model: setattr(model, "_donors", model._donors[:, 1:])),
    ],
)
def test_parts_that_would_lead_a_kernel_out_of_its_arrays_are_refused(tmp_path, name, spoil):
    model = coterie.load(MODEL.with_stem(name))
    spoil(model)
    coterie.save(model, tmp_path / "model")
    with pytest.raises(coterie.ModelFileError, match="parts do not fit together"):
        coterie.load(tmp_path / "model")
