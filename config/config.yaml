# The demo: a simulated biobank, and a scaled-down simulation. It is read only when no other
# config is given. config/README.md explains every key.
analyses: [reweighting, reweighting_simulation]
seed: 1

demo:
  sizes: {EUR: 12000, AFR: 1000, AMR: 800}
  chromosomes: 4
  length_mb: 0.6

cohort:
  genotypes: results/demo/biobank.bed
  phenotypes: results/demo/phenotypes.tsv
  simulated: true
  covariates: [age, sex]
  pcs: 4
  ancestry: {column: ancestry, majority: EUR, minorities: [AFR, AMR]}

traits:
  - {name: height, type: quantitative}  # Polygenic, with the same effects in everyone.
  - {name: mcv, type: quantitative}  # Mostly a few variants that are common only in AFR.
  - {name: asthma, type: binary}
  # The table also has bmi: add {name: bmi, type: quantitative}, and only its jobs run.

reweighting:
  folds: 3
  dual_all: true
  genotyped_variants: results/demo/genotyped.txt
  supplement_traits: [mcv]

reweighting_simulation:
  length_mb: 1.5
  n_majority: 3600
  n_minority: [400, 1500]
  n_test: 2000
  n_causal: 30
  rhos: [0.5, 0.8, 1]
  gammas: [0, 0.3, 0.6, 0.9, 1.2, 1.5]
  n_traits: 4
  n_samples: 1
  supplement_h2: [0.1, 0.3]
  supplement_n_causal: [10, 30]
