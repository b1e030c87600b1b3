"""Unicode tables and the one pass that turns text into units."""
