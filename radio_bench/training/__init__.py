"""From a learner and a problem to a run folder."""
