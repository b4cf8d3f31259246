"""The model card, the DPIA, the AI Act's documents, the checklist and the annex."""
