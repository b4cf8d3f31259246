"""Numbers, names and periods in words."""
