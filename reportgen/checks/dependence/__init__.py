"""Does the model rely on a protected attribute, even through other inputs?"""
