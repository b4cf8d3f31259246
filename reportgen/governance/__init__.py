"""From readings to a verdict: withholding, limits, accepted risks, the checklist and the model card."""
