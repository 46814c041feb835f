"""The learners, votes and searches of the three papers."""
