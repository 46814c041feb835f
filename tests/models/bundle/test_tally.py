import numpy as np
import pytest

from heartfuse.models.bundle.tally import Tally, row_hashes


def patients(count, seed, is_coarse):
    """With age, sex and kind of pain alone, most patients have a twin."""
    random = np.random.default_rng(seed)
    columns = [random.integers(40, 75, count), random.integers(2, size=count), random.integers(3, size=count)]
    return np.column_stack(columns if is_coarse else [*columns, random.integers(100, 300, count)]).astype(float)


@pytest.mark.parametrize("is_coarse", [False, True])
@pytest.mark.parametrize("count", [60, 300, 5000])
def test_a_table_is_recognised_with_rows_taken_out_added_or_repeated(count, is_coarse):
    rows = patients(count, 0, is_coarse)
    tally = Tally.of(rows)
    with_strangers = np.vstack([rows, patients(count // 5, 1, is_coarse)])
    for changed in (rows[:0:-1], rows[count // 5 :], with_strangers, np.vstack([rows, rows])):
        assert tally.recognises(changed)


@pytest.mark.parametrize("is_coarse", [False, True])
@pytest.mark.parametrize(("known", "tested"), [(60, 60), (300, 5), (300, 300), (100, 3000)])
def test_strangers_from_the_same_population_are_not(known, tested, is_coarse):
    tally = Tally.of(patients(known, 0, is_coarse))
    assert not any(tally.recognises(patients(tested, seed, is_coarse)) for seed in range(1, 16))


def test_it_cannot_show_that_one_patient_was_there():
    rows = patients(300, 0, is_coarse=False)
    assert not any(Tally.of(rows).recognises(row[None]) for row in rows[:20])


def test_a_rows_hash_never_changes_since_bundles_and_prompts_store_it():
    rows = np.array([[63, 0.0, np.nan, 1.2], [63, -0.0, -np.nan, np.float32(1.2)]])
    assert row_hashes(rows).tolist() == [2719527114] * 2
