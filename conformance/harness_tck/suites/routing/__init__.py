QUESTION = "Did the request go where it was sent, and is the caller told if not?"
