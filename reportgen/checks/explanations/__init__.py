"""Can the reasons that would be given for a decision be relied on?"""
