"""A policy that knows the structure of good beams."""
