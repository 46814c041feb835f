"""From a cohort to a bundle. Needs the `train` extra."""
