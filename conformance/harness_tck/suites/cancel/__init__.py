QUESTION = "What did a cancel really stop, and what if its acknowledgement is lost?"
