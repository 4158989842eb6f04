"""The four published methods as functions: arrays in, typed results out."""
