"""From the user's options to the patients that are held out, and the folds that test them."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...models.bundle import SITE_FOLDS, Bundle, fit_site
from ...models.errors import InputError
from ...models.prior import Prior, read_prior
from ...models.schema import Cohort
from ...models.splits import Splitter, usual_folds
from .embedded import REFERRED, find_shipped, uci_recording
from .held_out import HeldOutCohort, TablePatients, as_learnt, model_identity
from .selection import Selection, open_model
from .split import SplitFolds, Workers

if TYPE_CHECKING:
    from ...models.data import TableSource
    from .user_tables import UserTable

_SITE_REFITTED = (
    "The site update is fitted again in folds, so that no patient is scored by an update that saw them. An update "
    "keeps the order of patients with the same imaging, but pooling several lowers the AUC a little."
)
_REFERRED_POPULATION = "People with stable symptoms who were referred for invasive coronary angiography."
_UNDESCRIBED_POPULATION = "The people of one study, who are described by their findings alone."


def hold_out_patients(selection: Selection, workers: Workers) -> HeldOutCohort:
    selection.check()
    bundle = open_model(selection)
    bundle.answering_for(selection.setting)  # a wrong setting is refused before any table is read
    if selection.test is not None:
        return _test_outside(selection, bundle, selection.test)
    if bundle.site is None:
        return _split(selection, bundle, workers)
    if selection.data is None or selection.split or selection.folds or selection.prior is not None:
        raise InputError(
            "This model is calibrated for a site. Give that site's table as `data=`, to test the calibration in "
            "folds, or new patients as `test=`. Neither takes `split=`, `folds=` or `prior=`."
        )
    return _test_outside(selection, bundle, selection.data)


def _split(selection: Selection, bundle: Bundle, workers: Workers) -> HeldOutCohort:
    """The model's recipe, trained again in folds."""
    recording = None
    if selection.data is not None:
        table = _read_training_table(selection, bundle)
        patients = table.patients()
        recording = table.recording()
        if selection.prior is not None:
            bundle = _taught(bundle, table)
        is_referred = table.intake.known.setting == REFERRED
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
    about = selection.about
    if shipped := find_shipped(selection.data):
        about = about or shipped.about
        patients = replace(patients, notes=[f"{shipped.credit} {shipped.caveat_with_a_prior}"])
    if about or (bundle.schema.has_guideline and not is_referred):
        model = _for_population(model, about)
    if selection.model is None and selection.data is None and model.setting == REFERRED:
        recording = uci_recording()

    training = as_learnt(patients.cohort)
    splitter = _splitter(selection, bundle, training)
    folds = SplitFolds(training, model, splitter, workers)
    identity = model_identity(bundle, training.fingerprint())
    return HeldOutCohort(selection, model, patients, folds, "split", splitter.name, identity, recording)


def _test_outside(selection: Selection, bundle: Bundle, source: "TableSource") -> HeldOutCohort:
    """The model as it is. Only a site update that was fitted on these very patients is fitted again, in folds."""
    from ...models.data.new_patients import check_new_to_site, check_new_to_training
    from .outside import OutsideFolds, is_calibrated_on
    from .user_tables import UserTable  # with the audit, which the embedded patients do not need

    shipped = find_shipped(source)
    table = UserTable(shipped.table if shipped else source, selection, bundle.schema, purpose="test")
    training = _training_patients(selection, bundle)
    patients = table.patients()
    model = _answering(bundle, selection, is_referred=bool(shipped) or table.intake.known.setting == REFERRED)
    name = Path(table.name).name
    about = selection.about
    recording = table.recording()
    if shipped:
        name = shipped.title
        about = about or shipped.about
        context = patients.context or table.other_findings()
        notes = [f"{shipped.credit} {shipped.caveat_as_a_test}"]
        patients = replace(patients, context=context, notes=notes, reading_notes=())
        if recording is None and selection.model is None and model.setting == REFERRED:
            recording = shipped.load_recording().take(patients.row_numbers)

    fix = "Take them out." if bundle.site else "Take them out, or give the table as `data=` to cross-validate on it."
    notes = list(patients.notes)
    notes += check_new_to_training(table.intake, bundle, training, f"so it is no outside test. {fix}")
    is_own_site = is_calibrated_on(model, patients.cohort)
    refits_site = is_own_site or selection.test is None
    if refits_site:
        notes.append(_SITE_REFITTED)
        if not is_own_site:
            model = fit_site(model, patients.cohort)
    elif model.site:
        fix = "Take them out, or give the table as `data=` to fit the update again in folds."
        notes += check_new_to_site(table.intake, model, f"so it is no outside test. {fix}")
    return HeldOutCohort(
        selection,
        _for_population(model, about),
        replace(patients, notes=notes),
        OutsideFolds(model, patients.cohort, training, refits_site=refits_site),
        "site_folds" if refits_site else "outside",
        f"{SITE_FOLDS}-fold calibration on {name}" if refits_site else f"outside test on {name}",
        model_identity(model),
        recording,
    )


def _training_patients(selection: Selection, bundle: Bundle) -> Cohort | None:
    """Those that the model was trained on, if they can be had."""
    from ...models.data.new_patients import training_patients
    from .user_tables import UserTable

    if selection.data is None or selection.test is None:
        return training_patients(bundle)
    # `where=` chooses among the test patients, and their ids and judgements need not be in this table.
    for_training = selection.model_copy(update={"where": (), "id": None, "judgements": None, "context": ()})
    training = as_learnt(UserTable(selection.data, for_training, bundle.schema, purpose="train").intake.cohort)
    if training.fingerprint() != bundle.card.provenance.data_sha256:
        raise InputError(
            "With `test=`, `data=` must be the table that the model was trained on, read with the same options, "
            "to check that the test patients are new. This one differs."
        )
    return training


def _read_training_table(selection: Selection, bundle: Bundle) -> "UserTable":
    from .user_tables import UserTable

    shipped = find_shipped(selection.data)
    if shipped and not selection.infers_fields:
        raise InputError(
            f"The embedded model is never trained on {shipped.title}, which is kept as its test. Use "
            f'`test="{selection.data}"`, or teach a new model on it with `prior="{selection.data}"`.'
        )
    schema = None if selection.infers_fields else bundle.schema
    source = shipped.table if shipped else selection.data
    return UserTable(source, selection, schema, purpose="train", prior=_open_prior(selection.prior))


def _open_prior(source: object) -> Prior | None:
    if isinstance(source, Prior | None):
        return source
    if not isinstance(source, Path):
        raise InputError("`prior=` must be a prior, or the path of its file.")
    shipped = find_shipped(source)
    return read_prior(shipped.prior if shipped else source)


def _taught(bundle: Bundle, table: "UserTable") -> Bundle:
    """What the folds are to be: the model's recipe, with the table's fields and the user's prior. It never scores."""
    provenance = bundle.card.provenance.model_copy(update={"prior": table.intake.prior})
    return replace(bundle, schema=table.cohort.schema, card=bundle.card.model_copy(update={"provenance": provenance}))


def _answering(bundle: Bundle, selection: Selection, *, is_referred: bool) -> Bundle:
    """The bundle in the user's setting or, if none is given, in that of patients who are known to be referred."""
    if selection.setting is None and is_referred and bundle.offers_settings:
        return bundle.answering_for(REFERRED)
    return bundle.answering_for(selection.setting)


def _for_population(model: Bundle, about: str | None) -> Bundle:
    """The model with the tested population in place of its own, whose era and prevalence would mislead or leak."""
    guideline = model.schema.guideline
    if guideline is None:
        usual = _UNDESCRIBED_POPULATION
    else:
        usual = _REFERRED_POPULATION if model.setting == REFERRED else guideline.populations[guideline.setting]
    return replace(model, schema=model.schema.with_population(about or usual))


def _splitter(selection: Selection, bundle: Bundle, training: Cohort) -> Splitter:
    """By default as the model's own card was measured: once, where ten times would be slow."""
    if selection.folds:
        return Splitter("k-fold", selection.folds)
    is_slow = any(figures.method == Splitter("hold-out").name for figures in bundle.card.held_out)
    kind = selection.split or ("hold-out" if is_slow else "k-fold")
    return usual_folds(training) if kind == "k-fold" else Splitter(kind)
