"""Is more personal data held or used than is needed?"""
