"""Is there a less discriminatory way to decide, and what would it cost?"""
