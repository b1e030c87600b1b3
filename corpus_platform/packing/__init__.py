"""Fitting token sequences into rows."""
