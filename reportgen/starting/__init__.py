"""Help with writing a spec: a first draft, a dry run, and the schema and reference."""
