"""Can a protected attribute be worked out from the other inputs?"""
