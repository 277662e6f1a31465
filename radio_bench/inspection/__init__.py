"""``radio-gym inspect``: what a data file holds, a plot of it, and the arguments that read it."""
