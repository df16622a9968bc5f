"""Judging the statements that a load caused."""
