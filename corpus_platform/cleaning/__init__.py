"""Repairing and normalising text, without harm to code or mathematics."""
