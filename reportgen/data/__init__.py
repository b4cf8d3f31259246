"""The inputs of a check: datasets, people, groups, the task, and all coding and binning of a column."""
