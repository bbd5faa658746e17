"""What the formulas of the entries in `families` are made of, mostly in files of the same names."""
