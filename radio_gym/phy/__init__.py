"""Parts for writing the physics of a model."""
