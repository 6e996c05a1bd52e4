QUESTION = "Does a task ledger keep its books straight?"
