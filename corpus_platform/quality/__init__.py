"""Perplexity, the quality classifier, domains, and the labels that people and models give."""
