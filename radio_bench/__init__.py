"""Scoring, runs, sweeps and reports, for any env and any learner. ``sb3_ext`` holds their public names."""
