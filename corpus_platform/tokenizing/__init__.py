"""Training, importing and running tokenizers."""
