"""Asks a language model for a prior, from a description of a table's columns that holds no patient."""

from .asking import Elicited, elicit
from .question import Question, write_question

__all__ = ["Elicited", "Question", "elicit", "write_question"]
