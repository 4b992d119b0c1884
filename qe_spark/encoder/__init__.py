"""A pretrained transformer that reads the source and the MT together."""
