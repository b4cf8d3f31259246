"""Does the model give away who was in its training data, or their sensitive inputs?"""
