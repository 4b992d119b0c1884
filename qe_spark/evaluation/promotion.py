"""When a new model may not replace the champion."""

from collections.abc import Iterator, Mapping

from qe_spark.evaluation.comparison import Standing

# On fewer, a worse model wins too often by luck.
MIN_SEGMENTS = 50
SIGNIFICANCE = 0.05


def objections(
    levels: Mapping[str, Standing], segments: int, candidate: str, champion: str | None
) -> Iterator[str]:
    """Any loss on words counts. The other levels are noisier, so only a significant loss does."""
    if segments < MIN_SEGMENTS or "words" not in levels:
        yield f"{segments} of the segments are new to both models, and it takes {MIN_SEGMENTS} or more"
        return
    words = levels["words"].scores[candidate]
    if words["marked"] in (0, 1):
        yield f"it predicts a constant: every word is {'BAD' if words['marked'] else 'OK'}"
    elif words["mcc"] <= 0:
        yield "its word tags are no better than chance"
    for level, standing in levels.items():
        name = level.replace("_", " ")
        if champion is None or champion not in standing.scores:
            continue
        if candidate not in standing.scores:
            yield f"it does not predict {name}, and the champion does"
            continue
        new, old, p_value = (
            standing.score(candidate),
            standing.score(champion),
            standing.p_values[candidate][champion],
        )
        if new < old and (level == "words" or p_value < SIGNIFICANCE):
            yield f"it is worse on {name}: {standing.metric} {new:.4f} against {old:.4f} (p = {p_value:.3g})"
