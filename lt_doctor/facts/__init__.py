"""The collectors of facts, one for each subject. A failure becomes an unknown, with its reason."""
