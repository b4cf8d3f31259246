"""Does a generative model repeat its training records?"""
