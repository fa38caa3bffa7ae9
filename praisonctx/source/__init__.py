"""Understanding a file's content: its definitions, its syntax errors, and the text of a notebook or a PDF."""
