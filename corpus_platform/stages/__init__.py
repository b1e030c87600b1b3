"""The stage table, and the planning and running of its tasks."""
