"""Reading tables and opening models."""
