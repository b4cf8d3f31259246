"""What a check is and hands back, the registry, the runner, and resolving a limit."""
