"""Reads and rewrites wheels."""
