QUESTION = "Do the exact bytes of a file reach the caller?"
