"""Relatives and duplicates: finding them, and then dropping some or keeping them together."""

import heapq
import logging
from collections import defaultdict

import numpy as np
from scipy import sparse

from crosspgs.core.threads import Workers
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.io.genotypes.subset import read_calls
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.qc.kinship import WORD, Fingerprints, Pairs
from crosspgs.qc.sample_flow import SampleFlow
from crosspgs.variants.ld import thin

log = logging.getLogger(__name__)

SECOND_DEGREE = 0.0884
DUPLICATE = 0.45  # Their calls differ a tenth as much as strangers' do.
NEAR_DUPLICATE = 0.35  # Halfway, on KING's scale, from first-degree relatives to duplicates.
# With fewer, the estimate is so noisy that unrelated pairs pass for second-degree relatives.
MIN_MARKERS = 4_000
MIN_CHROMOSOMES = 10
MIN_MARKERS_FOR_DUPLICATES = 30  # Strangers match at about half, so at all of these once in 10⁹.
MAX_MARKERS = 20_000  # Kinship is then known to within 0.006.
_PEOPLE = 1000  # Enough to rank the markers by frequency.
_LARGEST_FAMILY = 0.05  # Of the people. A larger one would unbalance the folds.


def check_relatives(
    genotypes: Genotypes,
    flow: SampleFlow,
    markers: np.ndarray,
    max_kinship: float | None,
    workers: Workers,
) -> np.ndarray:
    """Drop one of each pair above `max_kinship`, and return the family of each who remains.

    With no `max_kinship`, everyone stays. Where the markers cannot tell relatives, they may still
    tell duplicates.
    """
    before, reason = flow.samples, why_no_kinship(genotypes, markers)
    pairs, kin = None, min(SECOND_DEGREE, max_kinship or 1)
    if len(markers) >= MIN_MARKERS_FOR_DUPLICATES:
        fingerprints = read_fingerprints(genotypes, before, markers)
        pairs = None if reason else fingerprints.pairs(kin, workers)
        reason = reason or (None if pairs else "nearly everyone looks related")
        if reason:
            pairs, kin = fingerprints.pairs(NEAR_DUPLICATE, workers, robust=False), DUPLICATE
    if max_kinship is None:
        flow.skip("relatives", "turned off in the config; each family is kept in one fold")
    elif reason is None and pairs:
        _drop_one_of_each(flow, "relatives", pairs.above(max_kinship))
    else:
        log.warning("Relatives were not looked for: %s.", reason)
        flow.skip("relatives", str(reason))
        if pairs and are_clear_duplicates(pairs):
            _drop_one_of_each(flow, "duplicates", pairs.above(DUPLICATE))
        else:
            flow.skip("duplicates", "too few markers; people who match are kept in one fold")
    if pairs is None:
        return np.arange(len(flow.samples))
    return find_families(pairs.among(np.isin(before, flow.samples)), len(flow.samples), kin)


def _drop_one_of_each(flow: SampleFlow, step: str, pairs: np.ndarray) -> None:
    """Those of no study group give way first, and then the majority, whatever its size."""
    sizes = np.bincount(flow.groups, minlength=flow.n_groups)
    sizes[[0, -1]] = len(flow.samples) + 1, len(flow.samples) + 2
    lost = np.isin(np.arange(len(flow.samples)), break_pairs(pairs, sizes[flow.groups]))
    flow.drop(step, lost, remedy="Look for duplicated or contaminated samples")


def why_no_kinship(genotypes: Genotypes, markers: np.ndarray) -> str | None:
    """Return the reason why these markers cannot tell relatives, if they cannot."""
    chromosomes = genotypes.variants["chrom"].iloc[markers].nunique()
    if len(markers) >= MIN_MARKERS and chromosomes >= MIN_CHROMOSOMES:
        return None
    return (
        f"{len(markers):,} independent markers on {chromosomes} chromosomes, where KING needs "
        f"{MIN_MARKERS:,} on {MIN_CHROMOSOMES}"
    )


def choose_for_kinship(
    genotypes: Genotypes, samples: np.ndarray, markers: np.ndarray
) -> np.ndarray:
    """Return places among `markers`, the commonest first: those tell strangers apart soonest."""
    places, layout = thin(np.arange(len(markers)), MAX_MARKERS), Layout(thin(samples, _PEOPLE))
    means = GenotypeMatrix(genotypes, layout, markers[places], memory=0).means
    return places[np.argsort(np.abs(means - 1), kind="stable")]


def read_fingerprints(
    genotypes: Genotypes, samples: np.ndarray, markers: np.ndarray
) -> Fingerprints:
    """Read some people's calls at enough of the markers."""
    markers = markers[choose_for_kinship(genotypes, samples, markers)]
    blocks = read_calls(genotypes, samples, markers, WORD)
    return Fingerprints.of(blocks, len(samples), len(markers))


def are_clear_duplicates(pairs: Pairs) -> bool:
    """Tell whether the duplicates among near duplicates stand apart from the rest.

    In a short stretch of genome, strangers share haplotypes, and many pairs nearly match.
    """
    return 2 * len(pairs.above(DUPLICATE)) >= len(pairs.people)


def find_families(pairs: Pairs, n_people: int, threshold: float) -> np.ndarray:
    """Number people so that those joined by a chain of pairs above `threshold` share a number.

    Where that would chain much of the cohort together, only ever closer relatives count.
    """
    from scipy.sparse.csgraph import connected_components

    for least in (threshold, 2 * SECOND_DEGREE, NEAR_DUPLICATE, DUPLICATE, 0.499):
        links = pairs.above(max(least, threshold))
        graph = sparse.coo_array((np.ones(len(links)), links.T), (n_people, n_people))
        families = connected_components(graph, directed=False)[1]
        if np.bincount(families).max() <= max(_LARGEST_FAMILY * n_people, 10):
            return families
    return np.arange(n_people)


def break_pairs(pairs: np.ndarray, group_sizes: np.ndarray) -> np.ndarray:
    """Return people to drop so that no pair is left, given the size of each person's group.

    Members of larger groups go first, and among them whoever has the most relatives left.
    """
    relatives = defaultdict(set)
    for one, other in pairs.tolist():
        relatives[one].add(other)
        relatives[other].add(one)
    queue = [(-group_sizes[person], -len(kin), person) for person, kin in relatives.items()]
    heapq.heapify(queue)
    dropped = []
    while queue:
        size, count, person = heapq.heappop(queue)
        if left := len(relatives[person]):
            if left != -count:
                heapq.heappush(queue, (size, -left, person))
                continue
            dropped.append(person)
            for other in relatives.pop(person):
                relatives[other].remove(person)
    return np.array(dropped, np.int64)
