"""Section 3 of Esplà-Gomis et al., written for reading. The compiled kernel must agree with it.

Phrases are tuples of words. `T` has boundary words, so word j is `T[j]`, and gap j lies after it.
"""

from collections import defaultdict
from itertools import combinations


def subsegments(words):
    return {tuple(words[i:j]) for i in range(len(words)) for j in range(i + 1, len(words) + 1)}


def spans(T, n, first, last):
    """Each n-gram of T[first..last], with all the positions that its occurrences cover."""
    found = defaultdict(set)
    for start in range(first, last - n + 2):
        found[tuple(T[start : start + n])].update(range(start, start + n))
    return found


def lcs(tau, T):
    """(positions in T, positions in tau): longest, then narrowest, then leftmost in T, then in tau."""

    def embeddings(words, after):
        if not words:
            yield ()
            return
        for place in range(after + 1, len(T)):
            if T[place] == words[0]:
                yield from ((place, *rest) for rest in embeddings(words[1:], place))

    for size in range(len(tau), 0, -1):
        found = [
            (places[-1] - places[0], places, chosen)
            for chosen in combinations(range(len(tau)), size)
            for places in embeddings([tau[k] for k in chosen], -1)
        ]
        if found:
            return min(found)[1:]
    return (), ()


def edit_operations(tau, T):
    """The share of tau that matches, and the operations on words and on gaps."""
    places, chosen = lcs(tau, T)
    if not places:
        return 0, {}, {}
    N = len(T) - 2
    before, after = chosen[0], len(tau) - 1 - chosen[-1]
    window = range(max(1, places[0] - before), min(N, places[-1] + after) + 1)
    words = {j: "match" if j in places else "delete" for j in window}
    gaps = {}
    if before:
        gaps[places[0] - 1] = "insert"
    for k in range(1, len(places)):
        if chosen[k] > chosen[k - 1] + 1:
            gaps[places[k] - 1] = "insert"
        elif places[k] == places[k - 1] + 1:
            gaps[places[k - 1]] = "match"
    if after:
        gaps[min(N, places[-1] + after)] = "insert"
    return len(places) / len(tau), words, gaps


def features(source, mt, pairs, L):
    """{(position, name): value}, with no entry for a zero. `pairs` are rows of a table."""
    S, T, N = subsegments(["<s>", *source, "</s>"]), ["<s>", *mt, "</s>"], len(mt)
    usable = [(tuple(p["target"].split()), p) for p in pairs if tuple(p["source"].split()) in S]
    values = defaultdict(float)

    def add_coverage(j, family, n, covering):
        for direction, total in (("forward", "source_total"), ("backward", "target_total")):
            confirming = [(tau, pair) for tau, pair in usable if pair[direction] and tau in covering]
            if confirming:
                values[j, f"{family}_{direction}_{n}"] = len({tau for tau, _ in confirming}) / len(covering)
                values[j, f"freq_{family}_{direction}_{n}"] = sum(
                    p["count"] / p[total] for _, p in confirming
                )

    for n in range(1, L + 1):
        inner, bounded = spans(T, n, 1, N), spans(T, n, 0, N + 1)
        for j in range(1, N + 1):
            add_coverage(j, "keep", n, {tau for tau, span in inner.items() if j in span})
        for j in range(N + 1 if n > 1 else 0):
            ngrams = bounded if j in (0, N) else inner
            add_coverage(j, "noinsert", n, {tau for tau, span in ngrams.items() if {j, j + 1} <= span})
    for tau in {tau for tau, pair in usable if pair["forward"] and len(tau) <= L}:
        share, words, gaps = edit_operations(tau, T)
        for family, operations in (("keep", words), ("noinsert", gaps)):
            for j, operation in operations.items():
                values[j, f"align_{family}_{operation}_{len(tau)}"] += share
    return dict(values)
