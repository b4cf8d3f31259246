"""Does the model treat protected groups differently?"""
