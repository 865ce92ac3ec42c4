"""Tables, QC, folds, training sets and weights."""
