channels:
  - conda-forge
  - nodefaults
dependencies:
  - python =3.11
  - glum =3.2.3
  - pandas-plink =2.3.2
  - numpy =1.26
  - pandas =2.3
