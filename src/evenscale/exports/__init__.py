"""Running a plan elsewhere: it is traced once into formulas, and each target spells those out."""
