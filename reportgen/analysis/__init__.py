"""Analyses that several checks or commands share. They write no sentence of the pack."""
