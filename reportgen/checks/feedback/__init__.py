"""Could the model's decisions feed back into the records that it learns from?"""
