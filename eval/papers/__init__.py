"""The three papers' tables, recomputed under their own protocols and under a sound one."""
