$schema: https://json-schema.org/draft/2020-12/schema
description: A crosspgs config. Paths are relative to the folder where the workflow runs.
type: object
additionalProperties: false
properties:
  analyses:
    description: What to run.
    type: array
    minItems: 1
    uniqueItems: true
    items: {enum: [reweighting, reweighting_simulation]}
    default: [reweighting]
  seed:
    description: Seeds every random draw.
    type: integer
    default: 1
  plink2:
    description: The plink2 to use. Unset, it is bioconda's under conda, else the one on PATH.
    type: [string, "null"]
    default: null

  cohort:
    type: object
    additionalProperties: false
    required: [genotypes, phenotypes, ancestry]
    properties:
      genotypes:
        description: A .bed or .pgen. With `{chrom}` in the path, one per chromosome.
        type: string
      phenotypes:
        description: A table with a row per person, and an IID column.
        type: string
      build:
        description: The genome build, for the record.
        type: string
        default: unknown
      covariates:
        description: Columns to adjust for, numbers or text.
        type: array
        uniqueItems: true
        items: {type: string}
        default: []
      age_column:
        description: The column to match ages on. Unset, it is `age` if there is one.
        type: [string, "null"]
        default: null
      sex_column:
        description: The column to match and check sex on. Unset, it is `sex` if there is one.
        type: [string, "null"]
        default: null
      pcs:
        description: How many PCs to compute, or a list of columns that hold them.
        type: [integer, array]
        minimum: 0
        maximum: 100
        items: {type: string}
        default: 10
      simulated:
        description: Label every figure and table as simulated.
        type: boolean
        default: false
      ancestry:
        type: object
        additionalProperties: false
        required: [column, majority, minorities]
        properties:
          column: {description: The column of ancestry labels., type: string}
          majority: {description: The majority's label., type: string}
          minorities:
            description: The minorities' labels. Figures 3, 4 and 6 show the first.
            type: array
            minItems: 1
            maxItems: 50
            uniqueItems: true
            items: {type: string}
      people:
        type: object
        additionalProperties: false
        default: {}
        properties:
          exclude:
            description: A file of people to leave out, as IID or FID and IID on each line.
            type: [string, "null"]
            default: null
          max_missing:
            description: Drop people who lack more than this share of autosomal calls.
            type: number
            minimum: 0
            maximum: 1
            default: 0.05
          max_kinship:
            description: Drop one of each pair above this KING kinship. `null` keeps relatives.
            type: [number, "null"]
            exclusiveMinimum: 0
            maximum: 0.5
            default: 0.0884
          max_loss:
            description: Stop if one genetic check would drop more than this share of a group.
            type: number
            minimum: 0
            maximum: 1
            default: 0.5
      variants:
        type: object
        additionalProperties: false
        default: {}
        properties:
          keep:
            description: A file of the only variant IDs to use, one on each line.
            type: [string, "null"]
            default: null
          info:
            description: A table with columns ID and INFO, where the .pvar has no INFO, R2 or DR2.
            type: [string, "null"]
            default: null
          min_info:
            description: Least imputation quality, where it is known.
            type: number
            minimum: 0
            maximum: 1
            default: 0.8
          min_maf:
            description: Least MAF, in the majority or in the minority under study.
            type: number
            minimum: 0
            maximum: 0.5
            default: 0.01
          min_allele_count:
            description: Least minor allele count, in each of those two groups.
            type: integer
            minimum: 0
            default: 0
          min_hwe_p:
            description: Least Hardy-Weinberg exact p, in each of those two groups. Hard calls only.
            type: number
            minimum: 0
            maximum: 1
            default: 0

  traits:
    description: "The traits, each as `{name: COLUMN, type: quantitative}` or `binary`."
    type: array
    maxItems: 500
    default: []
    items:
      type: object
      additionalProperties: false
      required: [name, type]
      properties:
        name: {type: string, minLength: 1}
        type: {enum: [quantitative, binary]}

  trait_selection:
    type: object
    additionalProperties: false
    required: [heritability, genetic_correlation]
    properties:
      heritability:
        description: A table of trait, h2, type and, optionally, confidence. It narrows `traits`, or fills it.
        type: string
      genetic_correlation:
        description: A table of trait1, trait2 and rg.
        type: string
      min_h2: {description: Least heritability., type: number, default: 0.05}
      max_rg: {description: Largest absolute correlation with a kept trait., type: number, default: 0.5}
      quantitative: {description: How many quantitative traits to take., type: integer, minimum: 0, default: 10}
      binary: {description: How many binary traits to take., type: integer, minimum: 0, default: 5}

  reweighting:
    type: object
    additionalProperties: false
    default: {}
    properties:
      gammas:
        description: The degrees of reweighting.
        type: array
        minItems: 1
        maxItems: 100
        uniqueItems: true
        items: {type: number, minimum: 0, maximum: 5}
        default: [0, 0.2, 0.4, 0.6, 0.8, 1]
      gammas_per_job:
        description: Split each γ grid over jobs of this many. Unset, one job fits them all.
        type: [integer, "null"]
        minimum: 1
        default: null
      folds: {description: Cross-validation folds., type: integer, minimum: 2, maximum: 20, default: 5}
      majority_per_minority:
        description: Majority people matched to each minority person in the dual set.
        type: integer
        minimum: 1
        default: 9
      size_series:
        description: Fit the size series of Figure 3, for the first minority.
        type: boolean
        default: true
      dual_all:
        description: Also train with the whole majority (Figure S3).
        type: boolean
        default: false
      genotyped_variants:
        description: A file of the IDs of genotyped variants, on which to repeat the study (Figure S4).
        type: [string, "null"]
        default: null
      supplement_traits:
        description: The traits of Figures S3 and S4. Unset, all of them.
        type: [array, "null"]
        minItems: 1
        items: {type: string}
        default: null

  lasso:
    type: object
    additionalProperties: false
    default: {}
    properties:
      solver:
        description: "`glum` is the slow, independent reference route, for small studies."
        enum: [crosspgs, glum]
        default: crosspgs
      scope:
        description: One joint fit over the `genome`, or one per `chromosome`, summed.
        enum: [genome, chromosome]
        default: genome
      early_stop:
        description: End each path once its validation score has clearly turned.
        type: boolean
        default: true

  reweighting_simulation:
    type: object
    additionalProperties: false
    default: {}
    properties:
      length_mb:
        description: How much of chromosome 20 to simulate, from its start.
        type: number
        minimum: 0.1
        maximum: 64.4
        default: 63
      segment_mb:
        description: The longest piece that one job simulates. One piece is the exact model.
        type: number
        minimum: 0.1
        default: 6.3
      genetic_map:
        description: A map file, or a stdpopsim map such as `HapMapII_GRCh37`. Unset, the flat rate.
        type: [string, "null"]
        default: null
      population_size:
        description: People in each population. Unset, enough for one sample, or twice that for several.
        type: [integer, "null"]
        maximum: 200000
        default: null
      n_majority: {description: EUR training people., type: integer, minimum: 50, maximum: 90000, default: 18000}
      n_minority:
        description: AFR training sizes.
        type: array
        minItems: 1
        uniqueItems: true
        items: {type: integer, minimum: 50, maximum: 90000}
        default: [2000, 4500, 7714, 12000, 18000]
      n_test: {description: Test people in each group., type: integer, minimum: 100, maximum: 100000, default: 4000}
      rhos:
        description: Correlations of causal effects between the groups.
        type: array
        minItems: 1
        uniqueItems: true
        items: {type: number, minimum: -1, maximum: 1}
        default: [0.5, 0.6, 0.7, 0.8, 0.9, 1]
      gammas:
        description: The degrees of reweighting.
        type: array
        minItems: 1
        maxItems: 100
        uniqueItems: true
        items: {type: number, minimum: 0, maximum: 5}
        default: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.2, 1.3, 1.4, 1.5]
      h2: {description: Heritability., type: number, minimum: 0.001, maximum: 1, default: 0.3}
      n_causal: {description: Causal variants., type: integer, minimum: 1, default: 100}
      causal:
        description: Causal variants are `spaced` evenly from a random start, or `random`.
        enum: [spaced, random]
        default: spaced
      n_traits: {description: Traits to draw., type: integer, minimum: 1, maximum: 1000, default: 5}
      n_samples: {description: Draws of training and test people., type: integer, minimum: 1, maximum: 100, default: 5}
      traits_per_job: {description: Traits that one job fits., type: integer, minimum: 1, default: 5}
      supplement_h2:
        description: Heritabilities for Figure S1. The paper has 0.1, 0.3 and 0.5.
        type: array
        uniqueItems: true
        items: {type: number, minimum: 0.001, maximum: 1}
        default: []
      supplement_n_causal:
        description: Numbers of causal variants for Figure S2. The paper has 10, 100 and 1000.
        type: array
        uniqueItems: true
        items: {type: integer, minimum: 1}
        default: []
      supplement_rho: {description: The ρ of both supplements., type: number, minimum: -1, maximum: 1, default: 0.8}

  demo:
    type: object
    additionalProperties: false
    required: [sizes, chromosomes, length_mb]
    properties:
      sizes:
        description: The demo biobank's people, by label (EUR, AFR and AMR).
        type: object
        additionalProperties: false
        required: [EUR, AFR, AMR]
        properties:
          EUR: {type: integer, minimum: 100}
          AFR: {type: integer, minimum: 100}
          AMR: {type: integer, minimum: 100}
      chromosomes: {description: Its chromosomes., type: integer, minimum: 1, maximum: 22}
      length_mb: {description: The length of each., type: number, minimum: 0.1, maximum: 40}
