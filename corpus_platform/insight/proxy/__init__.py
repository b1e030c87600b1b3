"""Small models trained on a release, to judge it. They need the `neural` extra."""
