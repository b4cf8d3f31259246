"""Since release, have the people, the decisions or the model's accuracy changed, and is anyone watching?"""
