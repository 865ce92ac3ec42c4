usage:
  mandatory-flags:
    desc: >-
      Install the crosspgs package beside Snakemake first: the rules import its library.
  software-stack-deployment:
    conda: true
    singularity: false
    singularity+conda: false
  report: false
