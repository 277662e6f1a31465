"""Beams from a plan of six numbers a device: what ``BeamPolicy`` and ``BeamPlan`` share."""
