"""From encoded patients to probabilities. Imports no training library."""
