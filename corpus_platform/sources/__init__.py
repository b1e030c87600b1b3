"""Finding input files and reading their records."""
