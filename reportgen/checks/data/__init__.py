"""Are the data fit to judge the model on?"""
