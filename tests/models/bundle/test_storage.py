import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from heartfuse.models.bundle import EMBEDDED_BUNDLE, load_bundle, save_bundle
from heartfuse.models.errors import BundleError
from heartfuse.models.schema import embedded_schema
from heartfuse.models.uci.embedded import uci_cohort


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EMBEDDED_BUNDLE, tmp_path / "model")


def test_the_embedded_bundle_was_built_from_the_embedded_patients_and_schema(bundle):
    assert bundle.card.provenance.data_sha256 == uci_cohort().fingerprint() == bundle.cases.fingerprint()
    assert bundle.schema.model_dump() == embedded_schema().model_dump()


def test_a_saved_bundle_gives_the_same_answers(bundle, tmp_path):
    save_bundle(bundle, tmp_path / "new" / "model")
    again = load_bundle(tmp_path / "new" / "model")
    rows = bundle.schema.widen(bundle.cases.rows)
    np.testing.assert_array_equal(again.predict(rows), bundle.predict(rows))
    assert again.card == bundle.card


@pytest.mark.parametrize("name", sorted(path.name for path in EMBEDDED_BUNDLE.iterdir()))
def test_any_cut_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(BundleError, match=name):
        load_bundle(folder)


def test_a_missing_file_is_named(folder):
    (folder / "member_2.npz").unlink()
    with pytest.raises(BundleError, match=r"member_2\.npz is missing"):
        load_bundle(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "manifest.json").write_text(json.dumps({"heartfuse_bundle_format": 99, "novelty": True}))
    with pytest.raises(BundleError, match=r"format 99.*Upgrade"):
        load_bundle(folder)


def test_a_bundle_replaces_a_bundle_and_leaves_nothing_behind(bundle, folder):
    save_bundle(replace(bundle, cases=None), folder)
    assert load_bundle(folder).cases is None
    assert not (folder / "cases.npz").exists()
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("is_inside_a_bundle", [False, True])
def test_a_users_files_are_never_written_over(bundle, folder, is_inside_a_bundle):
    place = folder if is_inside_a_bundle else folder.parent
    (place / "thesis.txt").write_text("years of work")
    for target in (place, place / "thesis.txt"):
        with pytest.raises(BundleError, match="new folder"):
            save_bundle(bundle, target)
    assert (place / "thesis.txt").read_text() == "years of work"
