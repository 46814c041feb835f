"""Training and scoring as a scikit-learn estimator. Importing this needs the train extra."""

import os
import warnings
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from joblib import parallel_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .arrays import Floats
from .bundle import EMBEDDED_BUNDLE, SCHEMA_FILE, Bundle, load_bundle, save_bundle
from .classifier_input import as_array, as_series, is_frame, without_guessed_limits, without_new_categories
from .data import Table, encode_rows, interpret, prior_by_header, read_table, take_in
from .data.tables import repair_copy
from .errors import InputError
from .extras import explaining_missing_libraries
from .prior import Prior, PriorSource, read_prior
from .schema import Cohort, Schema, Setting
from .training import DEFAULT_RECIPE, LARGE_COHORT, find_recipe, fit_bundle, train_bundle

_PLAIN_OUTCOMES = [("0", "1"), ("0.0", "1.0"), ("-1", "1"), ("-1.0", "1.0"), ("false", "true"), ("no", "yes")]
"""The pairs of labels whose second plainly means that the outcome is present."""
_FEWEST_OF_EACH_CLASS = 2
_SEEDS = 2**31


class EnsembleClassifier(ClassifierMixin, BaseEstimator):
    """The ensemble that `heartfuse train` fits, for a pandas or Polars frame with text and gaps, or for an array.

    Parameters
    ----------
    ensemble : str, default="monotone"
        Any name that `heartfuse train --ensemble` takes.
    schema : Schema or path, default=None
        The fields' units, limits and directions. Without one, each usable column becomes a field.
    prior : path, dict or Prior, default=None
        A prior that teaches the ensemble, as `heartfuse elicit` writes one. Its keys are the frame's headers.
    positive : label, default=None
        The class that is the outcome, for the saved bundle and a schema's directions. By default the second.
    held_out : bool, default=False
        Whether to measure held-out figures for the bundle's card, as the command does. It takes ten times as long.
    examples : bool, default=True
        Whether the bundle keeps the patients' rows, as similar cases.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    bundle_ : Bundle
        The fitted model, which every function of `heartfuse.tools` takes.
    notes_ : list of str
        What the audit found in the training data.
    """

    bundle_: Bundle
    classes_: np.ndarray
    feature_names_in_: np.ndarray
    notes_: list[str]
    # What `fit` made of the parameters, which `set_params` must not change. The defaults are a loaded model's.
    _columns_: list[str]
    _is_inferred_ = False
    _is_outcome_plain_ = True
    _outcome_position_ = 1

    def __init__(
        self,
        ensemble: str = DEFAULT_RECIPE,
        *,
        schema: Schema | str | os.PathLike[str] | None = None,
        prior: PriorSource | None = None,
        positive: object = None,
        held_out: bool = False,
        examples: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.ensemble = ensemble
        self.schema = schema
        self.prior = prior
        self.positive = positive
        self.held_out = held_out
        self.examples = examples
        self.random_state = random_state

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str] | None = None,
        *,
        setting: Setting | None = None,
        prevalence: float | None = None,
    ) -> Self:
        """The bundle in a folder, or the embedded model, as a fitted estimator. It finds columns as the tools do.

        Args:
            folder: A bundle's folder. None is the embedded model.
            setting: `clinic` or `angiography`, for the embedded model.
            prevalence: The share with the outcome among your patients, to which the ensemble is rescaled.
        """
        bundle = load_bundle(folder).answering_for(setting, prevalence)
        provenance = bundle.card.provenance
        estimator = cls(
            provenance.recipe, schema=Path(folder or EMBEDDED_BUNDLE) / SCHEMA_FILE, random_state=provenance.seed
        )
        estimator.bundle_ = bundle
        estimator.classes_ = np.array([0, 1])
        estimator.notes_ = []
        return estimator

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train the ensemble. A fit that fails leaves the estimator unfitted.

        Args:
            X: A pandas or Polars frame, or an array, with a row for each patient.
            y: Each patient's outcome, of two classes.
            groups: Each row's person. One person's rows stay together in the ensemble's own folds.
        """
        try:
            with explaining_missing_libraries(type(self).__name__):
                self._fit(X, y, groups)
        except BaseException:
            for fitted in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, fitted)
            raise
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`, with the numbers that the tools give: four decimal places.

        Args:
            X: A frame or an array, with the columns that `fit` was given.
        """
        check_is_fitted(self, "bundle_")
        present = self.bundle_.predict(self._encode(self._read(self._checked(X, reset=False))))
        columns = [1 - present, present] if self._outcome_position_ == 1 else [present, 1 - present]
        return np.column_stack(columns)

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class for each patient.

        Args:
            X: A frame or an array, with the columns that `fit` was given.
        """
        is_second = self.predict_proba(X)[:, 1] > 0.5
        return self.classes_[is_second.astype(int)]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the bundle, for `heartfuse serve --model FOLDER` and every other command.

        Args:
            folder: A new or empty folder, or one that holds a bundle to replace.
        """
        check_is_fitted(self, "bundle_")
        if not self._is_outcome_plain_:
            raise self._outcome_in_doubt()
        if self.bundle_.prevalence is not None:
            raise InputError("A bundle does not store `prevalence=`. Load the model without it to save it.")
        save_bundle(self.bundle_, Path(folder))

    def __sklearn_tags__(self) -> Tags:
        tags: Any = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _fit(self, X: Any, y: Any, groups: Any) -> None:
        recipe = find_recipe(self.ensemble)
        schema = Schema.read(Path(self.schema)) if isinstance(self.schema, str | os.PathLike) else self.schema
        prior = None if self.prior is None else read_prior(self.prior)
        data = self._checked(X, reset=True)
        self._columns_ = self._names_of_columns(data.shape[1], schema, prior)
        self._is_inferred_ = schema is None
        table = self._read(data)
        outcomes = self._read_outcomes(y, len(table))
        cohort, prior = self._take_in(table, outcomes, schema, prior)
        if groups is not None:
            check_consistent_length(outcomes, groups)
            cohort = replace(cohort, groups=np.unique(np.asarray(groups), return_inverse=True)[1])
        train = train_bundle if self.held_out else fit_bundle
        is_brief = not self.held_out and len(cohort) < LARGE_COHORT  # it ends before workers would have started
        with parallel_config(backend="sequential") if is_brief else nullcontext():
            self.bundle_ = train(cohort, replace(recipe, prior=prior), self._seed(), keep_patients=self.examples)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A frame or an array, after scikit-learn's checks."""
        data = X
        if not is_frame(X):
            data = as_array(X, ensure_all_finite=False, ensure_min_samples=2 if reset else 1, estimator=self)
        if reset or not self._is_loaded:  # a loaded model finds its fields among any columns
            validate_data(self, data, reset=reset, skip_check_array=True)
        return data

    @property
    def _is_loaded(self) -> bool:
        return not hasattr(self, "n_features_in_")

    def _read(self, data: Any) -> Table:
        if is_frame(data) and (self._is_loaded or hasattr(self, "feature_names_in_")):
            return read_table(data)
        array = np.asarray(data)
        names = self._names_of_columns(array.shape[1], self.bundle_.schema) if self._is_loaded else self._columns_
        return read_table(pl.DataFrame([as_series(*column) for column in zip(names, array.T, strict=True)]))

    def _names_of_columns(self, width: int, schema: Schema | None, prior: Prior | None = None) -> list[str]:
        """Where the data has none, the columns are a schema's first fields, or a prior's, or x0, x1 and so on."""
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_.tolist()
        numbered = [f"x{position}" for position in range(width)]
        if schema:
            names, widths = list(schema.names), (len(schema.learnt.fields), len(schema.fields))
        elif prior and prior.fields.keys().isdisjoint(numbered):
            names, widths = list(prior.fields), (len(prior.fields),)
        else:
            return numbered
        if width not in widths:
            raise InputError(f"X has {width} columns. Give a data frame, or a column for each of {', '.join(names)}.")
        if not schema:
            warnings.warn(
                f"X has no headers, so its columns are taken in the prior's order: {', '.join(names)}.", stacklevel=4
            )
        return names[:width]

    def _read_outcomes(self, y: Any, rows: int) -> pl.Series:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        labels = column_or_1d(as_array(y, ensure_2d=False, input_name="y"), warn=True)
        check_consistent_length(np.empty(rows), labels)
        check_classification_targets(labels)
        self.classes_, positions, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(counts) > 2:
            raise InputError(f"Only binary classification is supported. y has {len(counts)} classes.")
        if len(counts) < 2 or counts.min() < _FEWEST_OF_EACH_CLASS:
            raise InputError("y has only one class, or one patient in a class. Give more patients.")
        classes = self.classes_.tolist()
        if self.positive is not None and self.positive not in classes:
            raise InputError(
                f"`positive=` is {self.positive!r}, but the classes are {classes[0]!r} and {classes[1]!r}."
            )
        self._outcome_position_ = 1 if self.positive is None else classes.index(self.positive)
        self._is_outcome_plain_ = (
            self.positive is not None or tuple(str(each).lower() for each in classes) in _PLAIN_OUTCOMES
        )
        name = getattr(y, "name", None)
        return pl.Series(name if name and isinstance(name, str) else "outcome", positions == self._outcome_position_)

    def _take_in(
        self, table: Table, outcomes: pl.Series, schema: Schema | None, prior: Prior | None
    ) -> tuple[Cohort, Prior | None]:
        if prior and not self._is_outcome_plain_:
            raise self._outcome_in_doubt()  # the prior's every sign depends on it
        target = outcomes.name
        while target in table.cells.columns:
            target += "_"
        table = replace(table, cells=table.cells.with_columns(outcomes.cast(pl.String).alias(target)))
        said = prior_by_header(prior, table) if prior else {}
        later = [header for header in said if said[header].role == "outcome_or_later" and header != target]
        # No public table is recognised, because a few of its rows could not be read the same way later.
        intake = take_in(
            table,
            schema,
            target=target,
            positive="true",
            exclude=later,
            purpose="as_given",
            recognise=False,
            prior=prior,
        )
        self.notes_ = intake.notes
        for finding in intake.findings:
            if finding.kind == "prior":
                warnings.warn(finding.text, stacklevel=4)
        if later:
            warnings.warn(
                f"Not used, because the prior says that it follows the outcome: {', '.join(later)}.", stacklevel=4
            )
        unused = [header for header in intake.unused_columns if header not in later]
        if left_out := [header for header in unused if table.cells[header].n_unique() > 1]:
            message = f"Not used, as an identifier, free text or no field of the schema: {', '.join(left_out)}."
            warnings.warn(message, stacklevel=4)
        return intake.own_cohort, intake.prior

    def _outcome_in_doubt(self) -> InputError:
        first, second = map(str, self.classes_)
        return InputError(f"Say which of {first!r} and {second!r} is the outcome with `positive=`, and fit again.")

    def _encode(self, table: Table) -> Floats:
        schema = self.bundle_.schema
        if self._is_inferred_:
            table = without_new_categories(table, schema)
            schema = without_guessed_limits(schema, self.bundle_.card.provenance.prior)
        else:
            table = repair_copy(table, schema)
        encoded = encode_rows(table, interpret(table, schema))
        for refused in encoded.refusals:
            raise InputError(f"X, {table.place(refused.rows[0])}, column {refused.header!r}: {refused.messages[0]}")
        return encoded.rows

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(_SEEDS - 1))
