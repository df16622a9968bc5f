"""Pure functions from evidence to figures, outcomes, gates and verdicts."""
