"""Choose a tree on the pruning path by how trees pruned alike do on rows they did not see."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import fsum, inf, sqrt
from typing import Any, NamedTuple

from dtree_rs.reference.cost_complexity import Path
from dtree_rs.reference.nodes import TIE, Draft, most_probable
from dtree_rs.reference.routing import answer
from dtree_rs.reference.rows import Row, mix, total_copies, total_weight


class Score(NamedTuple):
    loss: float
    """The error rate, or the mean squared error."""
    standard_error: float
    brier: float


def folds(
    cv: Any, seed: int, rows: Sequence[Row], labels: Sequence[Any]
) -> Iterator[tuple[list[Row], list[Row]]]:
    """Yield each fold's training rows and held-out rows. A table that is too small has none."""
    pairs: Any = cv
    if isinstance(cv, int):
        dealt = {row.number: mix(mix(seed) + position) % cv for position, row in enumerate(rows)}
        held = [{number for number in dealt if dealt[number] == fold} for fold in range(cv)]
        pairs = [(dealt.keys() - part, part) for part in held] if len(rows) >= 2 * cv else []
    elif hasattr(cv, "split"):
        pairs = cv.split(list(range(len(labels))), labels)
    for pair in pairs:
        training, held_out = (
            [row for row in rows if row.number in part] for part in map(set, pair)
        )
        if training and held_out:
            yield training, held_out


def cross_validate(
    alphas: Sequence[float], trials: Sequence[tuple[Path, Sequence[Row]]], row_unit: int
) -> list[Score]:
    """Score each step of a path. A trial is a fold's own path, and the rows held out from it."""
    rows = [row for _, held_out in trials for row in held_out]

    def mean(figures: Sequence[float]) -> float:
        pairs = zip(rows, figures, strict=True)
        return fsum(row.weight * figure for row, figure in pairs) / total_weight(rows)

    scores = []
    # Each step is the best for a range of alphas, so it is tried in the middle of that range.
    for alpha in [inf, *(sqrt(high) * sqrt(low) for high, low in pairwise(alphas))]:
        trees = [(path.tree_at(alpha * path.root.weight), held_out) for path, held_out in trials]
        outcomes = [_losses(tree, row) for tree, held_out in trees for row in held_out]
        losses, briers = zip(*outcomes, strict=True)
        loss = mean(losses)
        variance = max(mean([figure**2 for figure in losses]) - loss**2, 0)
        scores.append(Score(loss, sqrt(variance * row_unit / total_copies(rows)), mean(briers)))
    return scores


def choose_step(scores: Sequence[Score], one_standard_error: bool, root: Draft) -> int:
    """The position of the tree to keep. Smaller trees come first, and win ties."""
    margin = TIE * max(scores[0].loss, scores[0].brier)

    def within(loss: float) -> list[int]:
        return [at for at, score in enumerate(scores) if score.loss <= loss + margin]

    def is_credible(score: Score) -> bool:
        """On noise some tree errs least by luck, with worse probabilities than the root."""
        beyond_luck = 1 - max(root.answer) - 3 * scores[0].standard_error
        return score.brier <= scores[0].brier + margin or score.loss < beyond_luck

    steps = [at for at, score in enumerate(scores) if one_standard_error or is_credible(score)]
    best = next(at for at in within(min(scores[at].loss for at in steps)) if at in steps)
    loss, standard_error, _ = scores[best]
    if one_standard_error:
        return within(loss + standard_error)[0]
    if root.criterion.is_regression:
        return best
    # Error rates cannot see a split that only sharpens probabilities, so near-ties go to Brier.
    near = within(loss + standard_error / 2)
    least = min(scores[at].brier for at in near)
    return next(at for at in near if scores[at].brier <= least + margin)


def is_clearly_better(path: Sequence[Any], rival: Sequence[Any]) -> bool:
    """Whether the least loss on `path` is below that on `rival` by more than its standard error."""
    ours, theirs = (min(steps, key=lambda step: step.cv_loss) for steps in (path, rival))
    return bool(ours.cv_loss < theirs.cv_loss - theirs.standard_error - 1e-9 * rival[0].cv_loss)


def _losses(tree: Draft, row: Row) -> tuple[float, float]:
    """The row's error, and the squared error of its class probabilities."""
    figures = answer(tree, row.values)
    if tree.criterion.is_regression:
        return (figures[0] - row.target) ** 2, 0.0
    brier = sum((share - (at == row.target)) ** 2 for at, share in enumerate(figures))
    return float(most_probable(figures) != row.target), brier
