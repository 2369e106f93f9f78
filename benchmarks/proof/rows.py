"""The table of scores: a row for each job, totals against the targets, and each miss."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from benchmarks.proof.scoring import FalseName, Score
from benchmarks.proof.trial import WARM_UP
from benchmarks.report import Row

FIRST_AT_LEAST = 0.9
ERROR_UNDER = 0.05


def summary(kind: str, scores: Sequence[Score]) -> Iterator[Row]:
    for job in dict.fromkeys(score.trial.job for score in scores):
        yield _job(f"{kind}: {job}", [score for score in scores if score.trial.job == job], scores)
    caused = [score for score in scores if score.trial.cause]
    found, error = sum(s.is_found for s in caused), median(s.error for s in caused)
    wrong = {(s.trial, name.side) for s in scores for name in s.false_names()}
    causes = sorted({name.cause for s in scores for name in s.false_names()})
    yield Row(
        f"**{kind}: the cause is the first fix**",
        f"{found} of {len(caused)} runs ({found / len(caused):.0%})",
        target=f"at least {FIRST_AT_LEAST:.0%}",
        met=found >= FIRST_AT_LEAST * len(caused),
    )
    yield Row(
        f"**{kind}: a cause is named that was not put in**",
        f"{len(wrong)} of {sum(len(score.runs) for score in scores)} runs"
        + (f": {', '.join(causes)}" if causes else ""),
        target="in none",
        met=not wrong,
    )
    yield Row(
        f"**{kind}: median error of the gain**",
        f"{error:.1%} of the step",
        target=f"under {ERROR_UNDER:.0%}",
        met=error < ERROR_UNDER,
    )


def misses(kind: str, scores: Sequence[Score]) -> Iterator[Row]:
    for score in scores:
        trial = score.trial
        what = f"{kind} miss: {trial.job}, seed {trial.seed}"
        if trial.cause and not score.is_found:
            first = next((_fix(fix["finding"], fix["rank"]) for fix in score.fixes), None)
            truth = f"{_fix(trial.cause, trial.rank)}: {trial.detail}".removesuffix(": ")
            yield Row(what, f"{first} is first" if first else "not named", truth)
        elif trial.cause and score.error >= ERROR_UNDER:
            ours, truth = _figures([score])
            yield Row(what, f"{ours}; error {score.error:.1%}", truth)
        for side in score.runs:
            if names := [_claim(name) for name in score.false_names() if name.side == side]:
                yield Row(what, f"names {', '.join(names)}", score.cause_in(side) or "no cause")


def _job(what: str, own: Sequence[Score], scores: Sequence[Score]) -> Row:
    cause = own[0].trial.cause
    if cause is None:
        clean = sum(not any(score.false_names()) for score in own)
        return Row(what, f"no fix in {clean} of {len(own)}")
    lacking = sum(score.cause_in(side) != cause for score in scores for side in score.runs)
    named = sum(name.cause == cause for score in scores for name in score.false_names())
    ours, truth = _figures(own)
    return Row(
        what if own[0].trial.job == cause else f"{what} ({cause})",
        f"first in {sum(score.is_found for score in own)} of {len(own)}; "
        f"named in {named} of {lacking} without it; "
        f"{ours}; error {median(score.error for score in own):.1%}",
        truth,
    )


def _figures(scores: Sequence[Score]) -> tuple[str, str]:
    """Return what tracewh predicts, and what the rerun shows."""
    ours, truth = _ms(s.predicted_ns for s in scores), _ms(s.true_ns for s in scores)
    if scores[0].trial.cause == WARM_UP:
        return f"step {ours}", f"step {truth}"
    return f"gain {ours}", f"gain {truth} of {_ms(s.trial.before_ns for s in scores)}"


def _fix(finding: str, rank: int | None) -> str:
    return finding if rank is None else f"{finding} on rank {rank}"


def _claim(name: FalseName) -> str:
    return name.cause if name.share is None else f"{name.cause} ({name.share:.1%})"


def _ms(times_ns: Iterable[float]) -> str:
    return f"{median(times_ns) / 1e6:.1f} ms"
