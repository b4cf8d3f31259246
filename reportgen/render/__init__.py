"""Documents and exports, drawn from `Results` alone."""
