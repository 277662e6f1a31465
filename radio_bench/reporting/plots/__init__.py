"""The figures of a paper. Each is a function that takes results, and returns the axes that it drew on."""
