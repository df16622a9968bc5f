"""The processes and the scratch folder that a run owns, and the watch over them."""
