"""Language identification, rule signals, and the bounds applied to them."""
