"""YAML to typed options, with every mistake reported at once."""
