"""From a plan to a Result."""
