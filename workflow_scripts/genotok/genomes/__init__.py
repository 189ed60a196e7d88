"""Packing a genome, and splitting it into regions."""
