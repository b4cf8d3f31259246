"""Do human reviewers really check the model, do they treat groups alike, and what comes of contests?"""
