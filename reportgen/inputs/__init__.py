"""Tables, the model and the protected groups, ready for the checks."""
