"""Damaged and forged model files."""

import hashlib
import io
import json
import zipfile
import zlib
from functools import partial

import numpy as np

import coterie
from tests._saving.examples import SAVED, answers, rows_from_json
from tests.fuzz.damage import mutate

FILES = sorted(SAVED.glob("*/*.coterie"))


def attempt(rng, folder):
    source, damage = rng.choice(FILES), rng.choice([damage_bytes, damage_manifest, damage_array, forge_array])
    damage(source, folder / "input", rng)
    model = coterie.load(folder / "input")
    if damage is damage_bytes:  # Harmless damage, such as to a date, must leave the model as it was.
        coterie.save(model, folder / "again")
        coterie.save(coterie.load(source), folder / "whole")
        assert (folder / "again").read_bytes() == (folder / "whole").read_bytes()
    if damage is forge_array:
        use(model, rows_from_json(json.loads(source.with_suffix(".json").read_text())["rows"]))


def use(model, rows):
    """A forged model may answer wrongly or raise. NUMBA_BOUNDSCHECK=1 shows whether a kernel leaves its arrays."""
    calls = [partial(answers, model, rows), lambda: model.recut(resolution=9).linkage_, lambda: model.borders_]
    for call in calls:
        try:
            call()
        except Exception as error:
            if str(error) == "index is out of bounds":
                raise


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


def damage_array(source, target, rng):
    """Change the header of an array."""
    replace_array(source, target, rng, lambda contents: mutate(contents[:128], rng) + contents[128:])


def forge_array(source, target, rng):
    """Shorten an array, or put a wild number in it."""

    def forge(contents):
        array, file = np.load(io.BytesIO(contents)), io.BytesIO()
        if array.size and rng.random() < 0.5:
            array.flat[rng.randrange(array.size)] = np.array(rng.choice([-9, 0, 1, 99, 10**6])).astype(array.dtype)
        else:
            array = array[:-1] if rng.random() < 0.5 else array[..., :-1]
        np.save(file, array)
        return file.getvalue()

    replace_array(source, target, rng, forge)


def replace_array(source, target, rng, alter):
    """Alter the bytes of one array, and its checksum to match."""

    def change(manifest, members):
        name = rng.choice([name for name in members if name.endswith(".npy")])
        before = zlib.crc32(members[name])
        members[name] = alter(members[name])
        manifest.update(json.loads(json.dumps(manifest).replace(str(before), str(zlib.crc32(members[name])))))

    rewrite(source, target, change)
