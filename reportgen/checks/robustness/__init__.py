"""Do decisions survive small errors in the inputs, and can people game them?"""
