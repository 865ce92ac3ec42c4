$schema: https://json-schema.org/draft/2020-12/schema
description: A crosspgs config. Paths are relative to the folder where the workflow runs.
# All free text has a `format`. A `path` or `genotypes` is an input, whose content results follow.
# Only a `name` may reach the report or a model.
type: object
additionalProperties: false
properties:
  analyses:
    description: "What to run: `reweighting`, `ancestry_score`, `reweighting_simulation`, `ancestry_score_simulation`. The simulations need no `cohort`."
    type: array
    minItems: 1
    uniqueItems: true
    items: {enum: [reweighting, reweighting_simulation, ancestry_score, ancestry_score_simulation]}
    default: [reweighting]
  seed:
    description: Seeds every random draw.
    type: integer
    default: 1
  output:
    description: The folder for the results. Studies with different ones can share a working folder.
    type: string
    format: folder
    minLength: 1
    default: results
  plink2:
    description: The plink2 to use. Unset, it is bioconda's under conda, else the one on PATH, else Debian's, fetched once.
    type: [string, "null"]
    format: program
    default: null

  cohort:
    description: The genotypes and phenotypes to study.
    type: object
    additionalProperties: false
    required: [genotypes, phenotypes]
    properties:
      genotypes: &genotypes
        description: A .bed, .pgen, .bgen, .vcf, .vcf.gz or .bcf. With `{chrom}` in the path, one per chromosome.
        type: string
        format: genotypes
      bgen_ref: &bgen_ref
        description: Whether a BGEN's `first` or `last` allele is REF. Asked for only if indels depend on it.
        enum: [first, last, null]
        default: null
      bgen_sample: &bgen_sample
        description: A BGEN's .sample file, where it has another name.
        type: [string, "null"]
        format: path
        default: null
      vcf_field: &vcf_field
        description: "The field of a VCF or BCF to read: `GT`, `DS`, `HDS` or `GP`. Unset, dosages where it has them."
        enum: [GT, DS, HDS, GP, null]
        default: null
      chain: &chain
        description: A chain file from the build of a map, score or GWAS to that of these genotypes.
        type: [string, "null"]
        format: path
        default: null
      fasta: &fasta
        description: The reference genome of these genotypes' build, for matching variants to them.
        type: [string, "null"]
        format: path
        default: null
      frequencies: &frequencies
        description: A reference's allele frequencies, as `--frequencies` takes them, for matching variants.
        type: [string, "null"]
        format: path
        default: null
      phenotypes: &phenotypes
        description: A table with a row per person, and an IID column.
        type: string
        format: path
      build: &build
        description: The genome build, for the record.
        type: string
        format: name
        default: unknown
      covariates:
        description: Columns to adjust for, numbers or text.
        type: array
        uniqueItems: true
        items: {type: string, format: name}
        default: []
      age_column:
        description: The column to match ages on. Unset, it is `age` if there is one.
        type: [string, "null"]
        format: name
        default: null
      sex_column:
        description: The column to match and check sex on. Unset, it is `sex` if there is one.
        type: [string, "null"]
        format: name
        default: null
      pcs:
        description: How many PCs to compute, a list of columns that hold them, or `map` for the first ten mapped PCs.
        type: [integer, array, string]
        format: name
        minimum: 0
        maximum: 100
        items: {type: string, format: name}
        default: 10
      simulated:
        description: Label every figure and table as simulated.
        type: boolean
        default: false
      ancestry:
        type: object
        additionalProperties: false
        default: {}
        properties:
          column:
            description: The column of ancestry labels. Unset, the map gives them; with no map, the cohort is one group.
            type: [string, "null"]
            format: name
            default: null
          keep_others:
            description: Keep the people of no listed group, as a group of their own.
            type: boolean
            default: true
          majority:
            description: The majority's label. Lehmann's strategies need it, and some minorities.
            type: [string, "null"]
            format: name
            default: null
          minorities:
            description: The other groups' labels; Figures 3, 4 and 6 show the first. With no label listed, each is a group.
            type: array
            default: []
            maxItems: 50
            uniqueItems: true
            items: {type: string, format: name}
      people:
        type: object
        additionalProperties: false
        default: {}
        properties:
          exclude: &exclude
            description: A file of people to leave out, as IID or FID and IID on each line.
            type: [string, "null"]
            format: path
            default: null
          max_missing:
            description: Drop people who lack more than this share of autosomal calls.
            type: number
            minimum: 0
            maximum: 1
            default: 0.05
          max_kinship:
            description: Drop one of each pair above this KING kinship. `null` keeps relatives, with each family in one fold.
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
            format: path
            default: null
          info:
            description: A table with columns ID and INFO, where the .pvar has no INFO, R2 or DR2.
            type: [string, "null"]
            format: path
            default: null
          use_x:
            description: Use chromosome X, with males coded 0 and 2.
            type: boolean
            default: true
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
    description: A list, with these keys in each entry.
    type: array
    maxItems: 500
    default: []
    items:
      type: object
      additionalProperties: false
      required: [name, type]
      properties:
        name: {description: Its column., type: string, format: name, minLength: 1}
        type:
          description: "`quantitative`, `binary`, or `time_to_event`, whose column marks the events."
          enum: [quantitative, binary, time_to_event]
        time:
          description: For a time to event, the column of times to the event or to censoring.
          type: [string, "null"]
          format: name
          default: null
        covariates:
          description: Columns to adjust this trait for, in place of the cohort's.
          type: [array, "null"]
          uniqueItems: true
          items: {type: string, format: name}
          default: null
        levels:
          description: Ordered categories, to be read as 1, 2, 3 and so on.
          type: array
          items: {type: string, format: name}
          default: []
        transform:
          description: "`inverse_normal` or `sex_residual` or both, in order."
          type: array
          uniqueItems: true
          items: {enum: [inverse_normal, sex_residual]}
          default: []
        summary_statistics:
          description: >-
            GWAS of other people. For the recommended score, a list of `{file, ancestry}`, with `n`
            where the file lacks it. For the ancestry score, one file, in place of the base's GWAS.
            `columns` beside a `file` names any that are in doubt.
          type: [string, object, array, "null"]
          format: path
          default: null
          additionalProperties: false
          required: [file]
          properties: &named_file
            file: {type: string, format: path}
            columns: {type: [object, "null"], additionalProperties: {type: string, format: name}, default: null}
          maxItems: 50
          items:
            type: object
            additionalProperties: false
            required: [file, ancestry]
            properties:
              <<: *named_file
              ancestry: {type: string, format: name}
              n: {type: [number, "null"], minimum: 1, default: null}
        scoring_files:
          description: PGS Catalog files or models, each a path or `{file, columns}`. They are tested, and join the recommended score.
          type: array
          maxItems: 2000
          items:
            type: [string, object]
            format: path
            additionalProperties: false
            required: [file]
            properties: *named_file
          default: []

  ld:
    description: Genotypes for the LD of each GWAS's ancestry. Unset, the cohort's own people of that label, or the map's reference.
    type: object
    additionalProperties: {type: string, format: genotypes}
    default: {}

  annotations:
    description: BED files, or tables by variant, that set each variant's prior in the recommended score.
    type: array
    maxItems: 100
    items: {type: string, format: path}
    default: []

  trait_selection:
    description: Optional. It keeps heritable traits, from the most heritable down, and drops any that is genetically correlated with one already kept.
    type: object
    additionalProperties: false
    required: [heritability, genetic_correlation]
    properties:
      heritability:
        description: A table of trait, h2, type and, optionally, confidence. It narrows `traits`, or fills it.
        type: string
        format: path
      genetic_correlation:
        description: A table of trait1, trait2 and rg.
        type: string
        format: path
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
        description: Split each γ grid over jobs of this many. Unset, one job fits them all, or two in the largest cohorts.
        type: [integer, "null"]
        minimum: 1
        default: null
      folds: {description: Cross-validation folds., type: integer, minimum: 2, maximum: 20, default: 5}
      fold_column:
        description: A column of your own folds, or of `train` and `test`, in place of random folds.
        type: [string, "null"]
        format: name
        default: null
      fold_models:
        description: Also store each fold's models, in results/fold_models.
        type: boolean
        default: false
      majority_per_minority:
        description: Majority people matched to each minority person in the dual set.
        type: integer
        minimum: 1
        default: 9
      recommended: &recommended
        description: Also fit the recommended score, and its members.
        type: boolean
        default: true
      final_models:
        description: Also train each strategy with no test fold, and store it in `models/`.
        type: boolean
        default: true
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
        format: path
        default: null
      supplement_traits:
        description: The traits of Figures S3 and S4. Unset, all of them.
        type: [array, "null"]
        minItems: 1
        items: {type: string, format: name}
        default: null

  map:
    description: "Needed for `ancestry_score`, for `pcs: map`, and where the cohort has no ancestry column."
    type: object
    additionalProperties: false
    properties:
      folder: {description: "A stored map, from `crosspgs map`.", type: [string, "null"], format: path, default: null}
      genotypes:
        description: A reference cohort, from which to build the map if there is no `folder`.
        type: [string, "null"]
        format: genotypes
        default: null
      bgen_ref: *bgen_ref
      bgen_sample: *bgen_sample
      vcf_field: *vcf_field
      chain: *chain
      fasta: *fasta
      frequencies: *frequencies
      build: *build
      labels: {description: A table of the reference's people., type: [string, "null"], format: path, default: null}
      label_column: {description: Its column of groups., type: [string, "null"], format: name, default: null}
      population_column:
        description: Its column of finer populations, for Naret's Figure 2.
        type: [string, "null"]
        format: name
        default: null
      pcs: {description: How many PCs., type: integer, minimum: 1, maximum: 100, default: 40}

  ancestry_score:
    type: object
    additionalProperties: false
    default: {}
    properties:
      pgs:
        description: The polygenic score, by `clumping` and thresholding or by the `lasso`.
        enum: [clumping, lasso]
        default: clumping
      gwas:
        description: "`plink2`, `bolt`, or `builtin`: a faster linear regression that fills in missing calls."
        enum: [plink2, bolt, builtin]
        default: plink2
      bolt: {description: The BOLT-LMM program., type: string, format: program, default: bolt}
      ld: {description: Clump by the LD of the `base` or of the `map`'s genotypes., enum: [base, map], default: base}
      clump_r2: {description: The r² from which variants clump., type: number, minimum: 0, maximum: 1, default: 0.01}
      clump_kb: {description: The distance within which they do., type: number, minimum: 1, maximum: 10000, default: 250}
      majority_only: {description: Repeat the analysis in the majority alone., type: boolean, default: true}
      heritability: {description: Estimate GREML heritability in the target., type: boolean, default: true}

  target:
    description: "Optional: an external cohort on which to test the ancestry score. Its table needs the cohort's covariates and the traits."
    type: object
    additionalProperties: false
    required: [genotypes, phenotypes]
    properties:
      genotypes: *genotypes
      bgen_ref: *bgen_ref
      bgen_sample: *bgen_sample
      vcf_field: *vcf_field
      chain: *chain
      fasta: *fasta
      frequencies: *frequencies
      phenotypes: *phenotypes
      build: *build
      exclude: *exclude
      ancestry_column:
        description: Its column of the cohort's ancestry labels. Unset, the map gives them.
        type: [string, "null"]
        format: name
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
        format: path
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
      effects:
        description: "`normal`, `heavy_tailed` (t with 3 degrees of freedom), or `maf_dependent` (variance 1 / heterozygosity)."
        enum: [normal, heavy_tailed, maf_dependent]
        default: normal
      causal_genotyped: {description: Let the fits see the causal variants., type: boolean, default: true}
      prevalence:
        description: Make the trait binary, with this share of cases.
        type: [number, "null"]
        minimum: 0.01
        maximum: 0.99
        default: null
      recommended: *recommended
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

  ancestry_score_simulation:
    type: object
    additionalProperties: false
    default: {}
    properties:
      repetitions: {description: Repetitions of each scenario., type: integer, minimum: 2, maximum: 10000, default: 50}
      scale: {description: "Each cohort's size, as a share of the paper's 30,000.", type: number, minimum: 0.02, maximum: 10, default: 1}

  demo:
    description: Makes the workflow simulate its own cohort, in `results/demo`.
    type: object
    additionalProperties: false
    required: [sizes, chromosomes, length_mb]
    properties:
      sizes:
        type: object
        additionalProperties: false
        required: [EUR, AFR, AMR]
        properties:
          EUR: {description: Its EUR people., type: integer, minimum: 100}
          AFR: {description: Its AFR people., type: integer, minimum: 100}
          AMR: {description: Its admixed people., type: integer, minimum: 100}
      chromosomes: {description: Its chromosomes., type: integer, minimum: 1, maximum: 22}
      length_mb: {description: The length of each., type: number, minimum: 0.1, maximum: 40}
