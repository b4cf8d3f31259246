"""Against the earlier model on the same people, what is better, and who gains and loses?"""
