"""Held-out evaluation of a language model, the ensemble and their fusion."""
