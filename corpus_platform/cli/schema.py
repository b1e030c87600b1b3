"""`corpus schema`."""

import sys

from corpus_platform.cli.options import Json


def schema(_json: Json = True) -> None:
    """Print the recipe's JSON Schema, for editors."""
    from corpus_platform.recipe.schema import schema_text

    sys.stdout.buffer.write(schema_text())
