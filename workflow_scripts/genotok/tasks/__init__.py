"""Labelled sequences: their sources, their splits and their types."""
