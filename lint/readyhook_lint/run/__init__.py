"""One run: which files, which rules, what is accepted already, and which fixes are made."""
