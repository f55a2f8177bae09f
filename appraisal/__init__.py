"""Mass appraisal as a library: tables in, results out."""
