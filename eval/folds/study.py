"""From a design to the model, its folds, and the patients that are tested in them."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.bundle import SITE_FOLDS, Bundle, fit_site, load_bundle
from ...models.errors import InputError
from ...models.guidelines import rivals
from ...models.schema import Cohort
from ...models.scoring import Cuts
from ...models.training import Scheme, usual_fold_count
from ...models.uci import uci_cohort
from .embedded import TEHRAN, TEHRAN_NOTE, TEHRAN_TABLE, Recording, tehran_recording, uci_recording
from .folds import NEVER_TESTED, Selection, Split, SplitFolds, Workers, in_subset, sample

if TYPE_CHECKING:
    from ...models.data import TableSource
    from .outside import OutsideFolds
    from .user_tables import UserTable

_TABLE_OPTIONS = ("context", "baseline", "sheet", "map", "target", "positive", "coding", "group", "site", "trust")
_REFERRED = "angiography"
"""The setting of the embedded patients, and the one for which their judgements were recorded."""
_SITE_REFITTED = (
    "The site update is fitted again in folds, so that no patient is scored by an update that saw them. An update "
    "keeps the order of patients with the same imaging, but pooling several lowers the AUC a little."
)


@dataclass(frozen=True, eq=False)
class TablePatients:
    """A table's patients, with all that it says about them beside the fields."""

    cohort: Cohort
    row_numbers: Ints
    """Each one's row in the table, from 0. Some rows may have been left out."""
    context: Sequence[dict[str, str]] = ()
    baselines: Mapping[str, Floats] = field(default_factory=dict[str, Floats])
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class HeldOutCohort:
    """A patient's position counts the rows of `cohort`, which starts with the table's patients."""

    selection: Selection
    model: Bundle
    """Answering for the study's setting."""
    patients: TablePatients
    folds: "SplitFolds | OutsideFolds"
    description: str
    model_sha256: str
    """Of the model that these folds stand for."""
    load_recording: Callable[[], Recording] | None = None
    """Gives judgements of these patients that need no key."""

    @cached_property
    def cohort(self) -> Cohort:
        """In the fields that the model serves."""
        schema = self.model.schema
        rows = schema.widen(self.folds.cohort.rows)
        rows[: len(self.patients.cohort)] = self.patients.cohort.rows[:, : len(schema.fields)]
        return replace(self.folds.cohort, schema=self.model.schema, rows=rows)

    @cached_property
    def bundles(self) -> list[Bundle]:
        """Each fold's, answering as the model does."""
        return [replace(bundle, schema=self.model.schema) for bundle in self.folds.bundles]

    @property
    def cuts(self) -> list[Cuts]:
        """Each fold's, for the verdict that it serves."""
        return [self.model.cuts] if self.model.offers_settings else self.folds.scores.verdict_cuts

    @property
    def has_foreign_examples(self) -> bool:
        """Whether the training patients are of another population than the one that the model answers for."""
        is_trained_on_own_table = self.selection.data is not None and self.selection.test is None
        return self.model.site is not None or (self.model.setting == "clinic" and not is_trained_on_own_table)

    @cached_property
    def serves_the_ensemble(self) -> bool:
        """Whether the served probability is the ensemble's own for every patient, so that no bundle need be opened."""
        others = self.cohort.rows[:, len(self.model.schema.learnt.fields) :]
        return self.model.setting in (None, _REFERRED) and self.model.site is None and bool(np.isnan(others).all())

    @cached_property
    def patients_sha256(self) -> str:
        """Runs with the same hash number the same patients alike."""
        fingerprint = _as_learnt(self.patients.cohort).fingerprint()
        numbers = self.patients.row_numbers
        if (numbers == np.arange(len(numbers))).all():
            return fingerprint
        return hashlib.sha256(fingerprint.encode() + numbers.astype("<i8").tobytes()).hexdigest()

    def chosen(self) -> Ints:
        """The positions of the patients to test."""
        scores = self.folds.scores
        outcomes = self.patients.cohort.outcomes
        # Over the whole table, so that a patient is in the same subset under every split.
        subset = in_subset(np.arange(len(outcomes)), outcomes, scores.units, self.selection.subset)
        tested = subset[scores.fold_of[subset] != NEVER_TESTED]
        if not len(tested):
            raise InputError(f"`subset={self.selection.subset}` holds no tested patient. Leave it out.")
        return sample(tested, outcomes, self.selection.limit, self.selection.seed)

    def positions_of(self, row_numbers: Ints) -> Ints:
        """The positions of the patients in these rows of the table."""
        order = np.argsort(self.patients.row_numbers)
        return order[np.searchsorted(self.patients.row_numbers[order], row_numbers)]

    def position_of(self, patient: int) -> int:
        """A tested patient's position, from their number in a run's predictions."""
        [found] = np.nonzero(self.patients.row_numbers == patient - 1)
        if not len(found) or self.folds.scores.fold_of[found[0]] == NEVER_TESTED:
            raise InputError(
                f"Patient {patient} is not among those tested. Leave `patient=` out to see the first that is."
            )
        return int(found[0])

    def context_of(self, position: int) -> dict[str, str]:
        return self.patients.context[position] if self.patients.context else {}

    def rivals(self, positions: Ints) -> dict[str, Floats]:
        """The published models' probabilities, where the table was read in their fields."""
        schema = self.patients.cohort.schema
        if schema.guideline is None:
            return {}
        return dict(
            rivals(schema, self.patients.cohort.rows[positions], self.model.setting or schema.guideline.setting)
        )

    def training_without(self, fold: int, hidden: Ints) -> Ints:
        """A fold's training patients, less the hidden ones and their twins."""
        scores = self.folds.scores
        return np.flatnonzero(scores.training[fold] & ~np.isin(scores.units, scores.units[hidden]))

    def bundle_with_examples(self, fold: int, examples: Ints) -> Bundle:
        if self.model.site:  # its similar cases are its site's patients, who are those tested if there are folds
            return replace(self.bundles[fold], cases=self.model.cases if len(self.bundles) == 1 else None)
        cases = _as_learnt(self.cohort.take(examples)) if len(examples) else None
        return replace(self.bundles[fold], cases=cases)


def model_identity(bundle: Bundle, data_sha256: str | None = None) -> str:
    """A hash that a bundle shares with the folds that stand for it. Wording in the schema may change."""
    provenance = bundle.card.provenance
    fields = [
        [each.name, each.kind, each.risk, [level.name for level in each.levels]] for each in bundle.schema.learnt.fields
    ]
    parts = [fields, provenance.recipe, data_sha256 or provenance.data_sha256]
    if bundle.site:
        parts.append(bundle.site.data_sha256)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def open_model(selection: Selection) -> Bundle:
    return selection.model if isinstance(selection.model, Bundle) else load_bundle(selection.model)


def hold_out_patients(selection: Selection, workers: Workers) -> HeldOutCohort:
    _check(selection)
    bundle = open_model(selection)
    bundle.answering_for(selection.setting)  # a wrong setting is refused before any table is read
    if selection.test is not None:
        return _outside_study(selection, bundle, selection.test)
    if bundle.site is None:
        return _split_study(selection, bundle, workers)
    if selection.data is None or selection.split or selection.folds:
        raise InputError(
            "This model is calibrated for a site. Give that site's table as `data=`, to test the calibration in "
            "folds, or new patients as `test=`. Neither takes `split=` or `folds=`."
        )
    return _outside_study(selection, bundle, selection.data)


def _split_study(selection: Selection, bundle: Bundle, workers: Workers) -> HeldOutCohort:
    """The model's recipe, trained again in folds."""
    if selection.data is not None:
        table = _read(selection.data, selection, bundle, is_trained_on=True)
        patients = _patients(table, selection)
        is_referred = table.intake.is_uci_copy
    elif bundle.cases is not None:
        cohort = replace(bundle.cases, schema=bundle.schema, rows=bundle.schema.widen(bundle.cases.rows))
        patients = TablePatients(cohort, np.arange(len(cohort)))
        is_referred = True
    else:
        raise InputError("The model was made without its patients. Give the table it was trained on as `data=`.")
    if is_referred or selection.setting:
        model = _answering(bundle, selection, is_referred=is_referred)
    else:  # folds that are trained on the user's patients answer for those, as the user's own bundle would
        model = replace(bundle, schema=bundle.schema.learnt)

    training = _as_learnt(patients.cohort)
    scheme = Scheme(
        selection.split or _usual_split(bundle, selection), selection.folds or usual_fold_count(len(training))
    )
    folds = SplitFolds(training, bundle.card.provenance, scheme, workers)
    is_recorded = selection.model is None and selection.data is None and model.setting == _REFERRED
    identity = model_identity(bundle, training.fingerprint())
    return HeldOutCohort(
        selection, model, patients, folds, scheme.name, identity, uci_recording if is_recorded else None
    )


def _outside_study(selection: Selection, bundle: Bundle, source: "TableSource") -> HeldOutCohort:
    """The model as it is. Only a site update that was fitted on these very patients is fitted again, in folds."""
    from .outside import OutsideFolds, check_patients_are_new, check_site_is_new, is_calibrated_on

    is_tehran = is_named(source, TEHRAN)
    table = _read(TEHRAN_TABLE if is_tehran else source, selection, bundle, is_trained_on=False)
    training = _training_patients(selection, bundle)
    patients = _patients(table, selection)
    notes = [TEHRAN_NOTE] if is_tehran else list(patients.notes)
    notes += check_patients_are_new(table.intake, bundle, training)
    if is_tehran and not selection.context:
        patients = replace(patients, context=table.context(table.intake.unused_columns))
    model = _answering(bundle, selection, is_referred=is_tehran or table.intake.is_uci_copy)

    name = "the Tehran cohort" if is_tehran else Path(table.name).name
    description = f"outside test on {name}"
    is_own_site = is_calibrated_on(model, patients.cohort)
    refits_site = is_own_site or selection.test is None
    if refits_site:
        description = f"{SITE_FOLDS}-fold calibration on {name}"
        notes.append(_SITE_REFITTED)
        if not is_own_site:
            model = fit_site(model, patients.cohort)
    elif model.site:
        notes += check_site_is_new(table.intake, model)
    folds = OutsideFolds(model, patients.cohort, training, refits_site=refits_site)
    is_recorded = is_tehran and selection.model is None and model.setting == _REFERRED
    recording = tehran_recording if is_recorded else None
    return HeldOutCohort(
        selection, model, replace(patients, notes=notes), folds, description, model_identity(model), recording
    )


def _training_patients(selection: Selection, bundle: Bundle) -> Cohort | None:
    """Those that the model was trained on, if they can be had."""
    fingerprint = bundle.card.provenance.data_sha256
    if selection.data is not None and selection.test is not None:
        training = _as_learnt(_read(selection.data, selection, bundle, is_trained_on=True).intake.cohort)
        if training.fingerprint() != fingerprint:
            raise InputError(
                "With `test=`, `data=` must be the table that the model was trained on, read with the same options, "
                "to check that the test patients are new. This one differs."
            )
        return training
    if bundle.cases is not None and bundle.site is None:  # a calibrated model's examples are its site's
        return bundle.cases
    return uci_cohort() if fingerprint == uci_cohort().fingerprint() else None


def _read(source: "TableSource", selection: Selection, bundle: Bundle, *, is_trained_on: bool) -> "UserTable":
    from .user_tables import UserTable  # with the audit, which the embedded patients do not need

    return UserTable(source, selection, bundle.schema, is_trained_on=is_trained_on)


def _patients(table: "UserTable", selection: Selection) -> TablePatients:
    table.check_context(selection.context)
    baselines = dict(map(table.baseline, selection.baseline))
    return TablePatients(
        table.intake.cohort, table.intake.rows, table.context(selection.context), baselines, table.notes
    )


def _answering(bundle: Bundle, selection: Selection, *, is_referred: bool) -> Bundle:
    """The bundle in the user's setting or, if none is given, in that of patients who are known to be referred."""
    if selection.setting is None and is_referred and bundle.schema.has_guideline and bundle.site is None:
        return bundle.answering_for(_REFERRED)
    return bundle.answering_for(selection.setting)


def _as_learnt(cohort: Cohort) -> Cohort:
    return replace(cohort, schema=cohort.schema.learnt, rows=np.ascontiguousarray(cohort.schema.narrow(cohort.rows)))


def is_named(source: object, name: str) -> bool:
    """Whether a table is given as the name of one that ships. A file of that name comes first."""
    return isinstance(source, str | Path) and str(source).lower() == name and not Path(source).is_file()


def _usual_split(bundle: Bundle, selection: Selection) -> Split:
    """As the model's own card was measured: once, where ten times would be slow."""
    is_slow = any("hold-out" in figures.method for figures in bundle.card.held_out)
    return "hold-out" if is_slow and not selection.folds else "k-fold"


def _check(selection: Selection) -> None:
    if not isinstance(selection.model, Bundle | Path | None):
        raise InputError("`model=` must be a bundle, or the path of one. For an estimator, give its bundle.")
    if selection.test is not None and (selection.split or selection.folds):
        raise InputError("`test=` holds out the whole table, so it takes no `split=` or `folds=`.")
    if selection.folds and selection.split not in (None, "k-fold"):
        raise InputError('`folds=` is for `split="k-fold"`. Leave one of them out.')
    if is_named(selection.data, TEHRAN):
        raise InputError(
            'The Tehran cohort is worth something only as a test, so it is never trained on. Use `test="tehran"`.'
        )
    for name in _TABLE_OPTIONS:
        if getattr(selection, name) and not selection.has_table:
            raise InputError(f"`{name}=` is about a table's columns. Give the table as `data=` or `test=`.")
