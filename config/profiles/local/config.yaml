# The defaults of `crosspgs run` and `./run`. Arguments, or another --profile, override them.
cores: all
rerun-incomplete: true
scheduler: greedy
