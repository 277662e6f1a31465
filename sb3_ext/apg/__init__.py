"""Analytic policy gradient: training through an env's own differentiable physics."""
