"""How often is the model right, and where is it weakest?"""
