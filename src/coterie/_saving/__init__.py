"""Saving and loading fitted models. docs/saving.md describes the format."""

from .archive import ModelFileError, load, save

__all__ = ["ModelFileError", "load", "save"]
