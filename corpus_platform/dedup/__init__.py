"""Fingerprints, and the choice of which copy survives."""
