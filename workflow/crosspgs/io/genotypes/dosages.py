"""How a dosage is held: in 16 bits, with the same steps as plink2's."""

DOSAGE_UNIT = 16384  # One allele.
DOSAGE_MISSING = 3 * DOSAGE_UNIT
