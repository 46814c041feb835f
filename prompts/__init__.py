"""Jinja2 templates, and patients as text."""
