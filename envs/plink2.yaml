channels:
  - conda-forge
  - bioconda
  - nodefaults
dependencies:
  - plink2 =2.00a5.10
