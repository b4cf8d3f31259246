"""The tables of a bias audit under New York City's Local Law 144, computed as 6 RCNY 5-301 sets them out."""
