"""Evaluation without an API key: blind cases go out, and answers come back."""
