"""One module per figure: table in, figure out."""
