"""The Dagster front end. No other folder imports Dagster."""
