"""The published models and likelihood ratios, and the guidelines' pathways from findings to the next test."""

from . import likelihood, published
from .advice import TEST_TITLES, TESTS, Advice, Guideline, Test
from .aha import AHA
from .categories import CATEGORIES, CATEGORY_EDGES, Category, category_positions
from .esc import ESC
from .findings import AT_REST, HISTORY, IMAGING, ON_EXERCISE, Findings, heading, never_unlikely
from .likelihood import CONSORTIUM_FACTORS, STRESS_SHIFTS, rivals
from .nice import NICE
from .pathway import Plan, Urgency, plan_for
from .situation import Likelihoods, duke_scores, situations

GUIDELINES = {guideline.name: guideline for guideline in (ESC, AHA, NICE)}
"""The first is the default."""

__all__ = [
    "AT_REST",
    "CATEGORIES",
    "CATEGORY_EDGES",
    "CONSORTIUM_FACTORS",
    "ESC",
    "GUIDELINES",
    "HISTORY",
    "IMAGING",
    "ON_EXERCISE",
    "STRESS_SHIFTS",
    "TESTS",
    "TEST_TITLES",
    "Advice",
    "Category",
    "Findings",
    "Guideline",
    "Likelihoods",
    "Plan",
    "Test",
    "Urgency",
    "category_positions",
    "duke_scores",
    "heading",
    "likelihood",
    "never_unlikely",
    "plan_for",
    "published",
    "rivals",
    "situations",
]
