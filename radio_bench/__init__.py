"""Scoring, runs, sweeps and reports, for any env and any learner. ``sb3_ext`` is the door to it."""
