"""Searching a learner's settings on validation episodes."""
