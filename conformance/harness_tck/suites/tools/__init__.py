QUESTION = "Is a disabled tool really denied?"
