"""The networks, and the folder that stores a model."""
