"""`python -m corpus_platform` is the `corpus` command."""

from corpus_platform.cli.main import main

main()
