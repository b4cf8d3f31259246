"""Could someone pick a person out of the data?"""
