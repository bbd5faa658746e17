"""The functions that the formulas of the entries in `families` are made of, in files of the same names."""
