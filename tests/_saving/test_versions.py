"""A file saved by one release opens in every later one."""

import json
import zipfile

import numpy as np
import pytest

import coterie
from coterie._saving import schema
from tests._saving.examples import SAVED, answers, examples, rows_from_json


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.coterie")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_gives_the_answers_that_it_gave_then(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    model = coterie.load(path)
    assert type(model).__name__ == expected["class"]
    found = answers(model, rows_from_json(expected["rows"]))
    for method, values in expected["answers"].items():
        np.testing.assert_allclose(found[method], values, atol=1e-5, err_msg=method)
    if hasattr(model, "explain"):
        assert model.explain().to_dict()["n_clusters"] == model.n_clusters_
        assert "rows" in str(model.explain())


def layout(paths):
    """Each field of each tag in these files, with the types that it holds."""
    found = set()

    def visit(node, where, arrays):
        kind = node["type"] if isinstance(node, dict) else type(node).__name__
        if kind == "array":
            kind = f"{arrays[node['member']].ndim}-d array of kind {arrays[node['member']].dtype.kind}"
        found.add(f"{where}: {node['tag'] if kind == 'object' else kind}")
        if kind == "object":
            for name, field in node["fields"].items():
                visit(field, f"{node['tag']}/{name}", arrays)
        for item in node if kind == "list" else node["items"] if kind in ("tuple", "dict") else []:
            visit(item, f"{where}[]", arrays)

    for path in paths:
        with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
            visit(json.loads(archive.read("model.json"))["model"], "model", arrays)
    # What a summary holds depends on the clusters found, so only the names of its fields are held fixed.
    return {entry.split(":")[0] if entry.startswith("summary") else entry for entry in found}


def test_saved_fields_do_not_change_without_a_migration(tmp_path):
    for name, (model, _, _) in examples().items():
        coterie.save(model, tmp_path / f"{name}.coterie")
    released = layout((SAVED / f"version-{schema.current_version()}").glob("*.coterie"))
    assert layout(tmp_path.iterdir()) == released, "See 'Changing what is saved' in docs/saving.md."


def test_every_version_and_every_tag_has_a_saved_file():
    versions = {f"version-{number}" for number in range(1, schema.current_version() + 1)}
    assert {folder.name for folder in SAVED.iterdir()} == versions
    assert {entry.split("/")[0] for entry in layout(SAVED.glob("*/*.coterie")) if "/" in entry} == set(schema.CLASSES)


def test_migrations_run_from_the_version_of_the_file(tmp_path, monkeypatch):
    def doubling(tag, fields):
        return fields | {"rho": 2 * fields["rho"]} if tag == "tdmst" else fields

    model = examples()["tdmst"][0]
    coterie.save(model, tmp_path / "old")
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, doubling])
    coterie.save(model, tmp_path / "new")
    assert [coterie.load(tmp_path / name).rho for name in ("old", "new")] == [2 * model.rho, model.rho]


@pytest.mark.parametrize("name", ["auto", "tdmst", "chain"])
def test_answers_do_not_depend_on_how_a_later_release_orders_the_points(monkeypatch, name):
    path = SAVED / "version-1" / f"{name}.coterie"
    rows = rows_from_json(json.loads(path.with_suffix(".json").read_text())["rows"])
    expected = answers(coterie.load(path), rows)
    monkeypatch.setattr("coterie.geometry._space.MAX_TREE_COLUMNS", 0)  # Now they are sorted lexicographically.
    assert answers(coterie.load(path), rows) == expected
