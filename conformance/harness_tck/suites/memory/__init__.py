QUESTION = "Does strictness reach every stage, and when does an old fact expire?"
