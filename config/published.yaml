# Both papers' simulations at their sizes: Lehmann's Figures 2, S1 and S2, and Naret's 4 and 5.
# docs/performance.md gives their cost.
analyses: [reweighting_simulation, ancestry_score_simulation]
seed: 1

reweighting_simulation:
  length_mb: 63
  genetic_map: HapMapII_GRCh37  # Downloaded once. With no network, give the path of a map file.
  population_size: 200000
  n_majority: 18000
  n_minority: [2000, 4500, 7714, 12000, 18000]
  n_test: 20000
  n_traits: 5
  n_samples: 5
  supplement_h2: [0.1, 0.3, 0.5]
  supplement_n_causal: [10, 100, 1000]
