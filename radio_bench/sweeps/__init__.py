"""From a study to a folder of runs and results."""
