"""Thin scikit-learn classes: validation, fitted attributes and predict."""
