"""Scoring, training runs, sweeps and reports."""
