"""Answers drawn from stored columns."""
