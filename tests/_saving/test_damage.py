"""Whatever the file holds, loading gives a model or a ModelFileError, in little memory."""

import hashlib
import io
import json
import pickle
import random
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest

import coterie
from tests._saving.examples import SAVED

FILES = sorted(SAVED.glob("*/*.coterie"))
MODEL = SAVED / "version-1" / "tdmst.coterie"


def rewrite(source, target, change, *, sign=True, compression=zipfile.ZIP_STORED):
    """Copy a model, with `change(manifest, members)` applied and, if `sign`, a checksum to match."""
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["model.json"])
    change(manifest, members)
    members["model.json"] = json.dumps(manifest).encode()
    if sign:
        members["model.sha256"] = hashlib.sha256(members["model.json"]).hexdigest()
    with zipfile.ZipFile(target, "w", compression) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return target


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


def damage_bytes(source, target, rng):
    contents = bytearray(source.read_bytes())
    # The archive's directory, at the end, is where the sizes and offsets are.
    at = rng.randrange(rng.choice([0, max(len(contents) - 800, 0)]), len(contents))
    end = rng.choice([at, at + 1, at + 4, at + 100, len(contents)])
    contents[at:end] = rng.choice([b"", rng.randbytes(end - at), b"\xff" * (end - at), b"\0" * 7])
    target.write_bytes(contents)


def damage_manifest(source, target, rng):
    def change(manifest, _):
        slots, pending = [], [manifest]
        while pending:
            node = pending.pop()
            for key in node if isinstance(node, dict) else range(len(node)):
                slots.append((node, key))
                if isinstance(node[key], dict | list):
                    pending.append(node[key])
        (node, key), (other, other_key) = rng.choices(slots, k=2)
        node[key] = rng.choice([None, -1, 10**30, "array", [], {}, json.loads(json.dumps(other[other_key]))])

    rewrite(source, target, change)


@pytest.mark.parametrize("damage", [damage_bytes, damage_manifest])
def test_fuzz(tmp_path, damage):
    rng, refused = random.Random(0), 0
    for _ in range(300):
        source = rng.choice(FILES)
        damage(source, tmp_path / "damaged", rng)
        try:
            model = coterie.load(tmp_path / "damaged")
        except coterie.ModelFileError:
            refused += 1
            continue
        if damage is damage_bytes:  # Harmless damage, such as to a date, must leave the model as it was.
            coterie.save(model, tmp_path / "again")
            coterie.save(coterie.load(source), tmp_path / "whole")
            assert (tmp_path / "again").read_bytes() == (tmp_path / "whole").read_bytes()
    assert refused > 60
