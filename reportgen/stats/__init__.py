"""Pure numerics on arrays and sums."""
