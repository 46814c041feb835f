"""A trained model, its update for a site, and the folder that stores it."""

from .bundle import PREVALENCE, SETTING, Bundle, Reference, Steps, add_up
from .card import Card, HeldOut, Provenance, Rival, Site, SparseCorrection, VerdictRecord
from .held_out import choose_cuts, held_out_figures, record_verdicts
from .site import SITE_FOLDS, better_setting, calibrate, cross_fit_site, fit_site, site_folds
from .storage import EMBEDDED_BUNDLE, SCHEMA_FILE, check_replaceable, load_bundle, save_bundle

__all__ = [
    "EMBEDDED_BUNDLE",
    "PREVALENCE",
    "SCHEMA_FILE",
    "SETTING",
    "SITE_FOLDS",
    "Bundle",
    "Card",
    "HeldOut",
    "Provenance",
    "Reference",
    "Rival",
    "Site",
    "SparseCorrection",
    "Steps",
    "VerdictRecord",
    "add_up",
    "better_setting",
    "calibrate",
    "check_replaceable",
    "choose_cuts",
    "cross_fit_site",
    "fit_site",
    "held_out_figures",
    "load_bundle",
    "record_verdicts",
    "save_bundle",
    "site_folds",
]
