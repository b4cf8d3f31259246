"""Which inputs matter most to the model, and which way do they move its score?"""
