QUESTION = "Whose work is it, and when is it really over?"
