channels:
  - conda-forge
  - nodefaults
dependencies:
  - python =3.12
  - charset-normalizer =3.5
  - llvmlite =0.50
  - matplotlib-base =3.11
  - msprime =1.4
  - numba =0.68
  - numpy =2.5
  - pandas =3.0
  - platformdirs =4.13
  - scipy =1.18
  - stdpopsim =0.3.0
  - threadpoolctl =3.7
  - zstandard =0.25
  - pip
  - pip:
      - pgenlib ==0.95.1
