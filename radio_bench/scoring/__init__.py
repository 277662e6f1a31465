"""From an agent and a problem to a result."""
