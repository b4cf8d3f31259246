"""From measurements to a verdict: suppression, findings, accepted risks and policies."""
