"""The built-in checks. Each has `options.py`, `compute.py` and `report.py`, and imports no other."""
