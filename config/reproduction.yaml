# The run behind docs/reproduction.md:
#   ./run reproduction --configfile config/reproduction.yaml && cp -r results/reproduction/* docs/
analyses: [reweighting_simulation, ancestry_score_simulation]
seed: 1

reweighting_simulation:
  genetic_map: HapMapII_GRCh37  # Downloaded once. With no network, give the path of a map file.
  n_traits: 10
  n_samples: 1
  recommended: false
