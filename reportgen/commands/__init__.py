"""What each command does, under its name. The Python interface calls the same code."""
