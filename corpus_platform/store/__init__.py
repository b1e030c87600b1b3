"""Task outputs, addressed by what made them."""
