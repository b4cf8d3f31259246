"""A risk team's policy: reading it, holding a spec to it, and holding the results to it."""
