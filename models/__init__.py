"""Patients and numbers."""
