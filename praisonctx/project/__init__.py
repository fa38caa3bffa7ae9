"""A folder's settings and stored runs: all that front ends can do without a model."""
