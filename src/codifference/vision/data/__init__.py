"""Labelled data: from the files that a user gives to samples, with every file accounted for."""
