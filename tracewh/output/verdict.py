"""A diagnosis in words, for the terminal, the report and Python alike."""

import re

from tracewh.analysis.diagnosis.findings import Finding
from tracewh.analysis.diagnosis.fixes import LEAST_GAIN, Fix
from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.text import cut, printable, wrap
from tracewh.output.units import counted, duration, percent

WIDTH = 100
MAX_FIXES = 3
MAX_NAME = 60
# A job that compiles in so many is past its first calls.
_MANY_STEPS = 5
_COMPILES = re.compile(r"(?i)compil|dynamo|^Xla")
_MAKERS = re.compile(r"\b(?:NVIDIA|Tesla|AMD Instinct) ")
_LIMITS = {
    "compute": "compute",
    "communication": "communication",
    "memory": "copies",
    "host": "the host",
}
# The findings that are about each limit.
_OF_LIMIT = {
    "host": ("host_bound", "host_sync", "data_loading"),
    "communication": ("exposed_communication", "slow_network"),
    "compute": ("small_kernels", "unfused_elementwise", "layout_conversion", "slow_matmul"),
}
_OF_ANY_LIMIT = ("straggler", "pipeline_imbalance")


def lines(found: Diagnosis, width: int) -> list[str]:
    """What the job is, and what to do about it."""
    texts = [what_it_is(found), set_aside(found), no_fix(found)]
    result = [line for text in texts if text for line in wrap(text, width, rest="  ")]
    entries = [(gain(found, fix), fix.finding) for fix in found.fixes[:MAX_FIXES]]
    if found.doubt:
        entries = [(cost(found, finding), finding) for finding in found.costs[:1]]
    for number, (headline, finding) in enumerate(entries, 1):
        result += wrap(headline, width, first=f"{number}. ")
        evidence = cut(printable(finding.evidence), 3 * width)
        result += wrap(f"{evidence} {finding.advice}", width, first="   ")
    texts = [_smaller(found), plan(found), *remarks(found)]
    return result + [line for text in texts if text for line in wrap(text, width, rest="  ")]


def what_it_is(found: Diagnosis) -> str:
    job = found.job
    words = [] if job.workload == "unknown" else [job.workload]
    if job.devices:
        words.append(f"on {cut(printable(_MAKERS.sub('', ' and '.join(job.devices))), MAX_NAME)}")
    parts = [" ".join(words), _pace(found)]
    # With no device, the host is no news.
    if found.bound_by != "unknown" and (job.categories or found.bound_by != "host"):
        parts.append(f"bound by {_LIMITS[found.bound_by]}")
    return f"Run {found.run.name}: {', '.join(filter(None, parts))}."


def _pace(found: Diagnosis) -> str:
    if not (step := found.run.typical_step):
        return "no steps"
    steps = counted(found.run.facts["steps"], "step")
    if len(found.run.typical_steps) > 1 and step.batch_type:
        return f"{steps}, with most time in {step.batch_type}"
    return f"{steps} of {duration(found.step_ns)}{' (median)' * (step.samples > 1)}"


def _period(found: Diagnosis) -> str:
    return "step" if found.run.typical_step else "trace"


def set_aside(found: Diagnosis) -> str:
    window = found.window
    if not window["set_aside_ns"]:
        return ""
    what, culprit = "The profiler", cut(printable(window["culprit"] or ""), MAX_NAME)
    if window["warm_up_ns"] >= window["profiler_ns"]:
        what = "Compilation" if _COMPILES.search(culprit) else "Start-up"
    whole_ns = found.step_ns + window["set_aside_ns"]
    text = (
        f"{what}{f' ({culprit})' * bool(culprit)} takes {duration(window['set_aside_ns'])} of the "
        f"{_period(found)}'s {duration(whole_ns)} and is left out, which leaves "
        f"{duration(found.step_ns)}."
    )
    if (steps := window["warm_up_steps"]) and steps >= _MANY_STEPS and what == "Compilation":
        text += (
            f" It recurs in {steps:,} steps. Unless it ends later, look for inputs whose shapes "
            "keep changing, and pad them to a few sizes."
        )
    elif window["is_cold"]:
        text += " Even that is a cold start's time, so record again after a few warm-up steps."
    return text


def no_fix(found: Diagnosis) -> str:
    """Say why there is none, if so."""
    if found.fixes or found.window["is_cold"] or not found.step_ns:
        return ""
    if found.doubt:
        return f"No fix can be ranked. {found.doubt}"
    gains = f"no known fix would gain {LEAST_GAIN:.0%} of the {_period(found)}"
    if found.waiting_pct and found.judged("suspect"):
        return "No fix is sure: a rank is late, but on so few steps that may be chance."
    if found.slow_steps or found.idle_batches:
        gains = gains.replace("the step", "the typical step")
    if not found.is_healthy:
        # On the host of a job with no device, and on a device, that may be just its work.
        if found.bound_by in ("unknown", "compute" if found.job.categories else "host"):
            return f"{gains.capitalize()}."
        return f"No fix is known: no rule explains why it is bound by {_LIMITS[found.bound_by]}."
    facts, categories = [], found.job.categories
    if total := sum(row["total_ns"] for row in categories):
        shares = [(row["total_ns"] / total, row["category"]) for row in categories[:2]]
        listed = " and ".join(f"{part:.0%} {name}" for part, name in shares if part >= 0.05)
        facts.append(f"its device's work is {listed}")
    if known := found.job.efficiency:
        facts.append(f"its MFU is {percent(known['mfu_pct'])}")
    facts[:1] = [fact.replace("its", "Its", 1) for fact in facts[:1]]
    return f"It looks healthy: {gains}." + f" {', and '.join(facts)}." * bool(facts)


def _where(found: Diagnosis, finding: Finding) -> str:
    if not found.run.has_many_ranks or "rank" in finding.evidence.lower():
        return ""
    return f" on rank {finding.rank}" if finding.ranks == 1 else f" (most on rank {finding.rank})"


def gain(found: Diagnosis, fix: Fix) -> str:
    is_mean = fix.finding.beyond_ns is not None
    whole_ns = found.mean_step_ns if is_mean else found.step_ns
    share = f"{fix.gain_ns / whole_ns:.0%}" + " of the mean step" * is_mean
    name = fix.finding.name + _where(found, fix.finding)
    return f"Fix {name} to gain {duration(fix.gain_ns)} ({share}), if {fix.what_if}."


def cost(found: Diagnosis, finding: Finding) -> str:
    name = finding.name + _where(found, finding)
    return f"{name} costs {duration(finding.cost_ns)} ({finding.cost_ns / found.step_ns:.0%})."


def _smaller(found: Diagnosis) -> str:
    rest = [f"{fix.finding.name} {duration(fix.gain_ns)}" for fix in found.fixes[MAX_FIXES:]]
    return f"Smaller gains: {', '.join(rest)}." if rest else ""


def is_by_mean(found: Diagnosis) -> bool:
    """Whether the plan has a fix for what only some steps suffer."""
    return any(stage.finding.beyond_ns is not None for stage in found.plan)


def stages(found: Diagnosis) -> list[tuple[str, int]]:
    """Return the step now, and after each fix of the plan."""
    is_mean = is_by_mean(found)
    later = [(f"after {each.name}", mean if is_mean else ns) for each, ns, mean in found.plan]
    return [("now", found.mean_step_ns if is_mean else found.step_ns), *later] if later else []


def plan_note(found: Diagnosis) -> str:
    return f"{_spent(found)} {_host_limit(found)}".strip()


def _spent(found: Diagnosis) -> str:
    if not (names := found.spent):
        return ""
    return f"Then {' and '.join(names)} would gain under {LEAST_GAIN:.0%}."


def _host_limit(found: Diagnosis) -> str:
    if not (found.plan and found.job.categories and found.meets_host):
        return ""
    best = found.plan[0].finding
    text = f"{best.name} costs {duration(best.cost_ns)}, but the host soon becomes the limit"
    slowed = "; Python stacks slow it here, so without them the gain is larger"
    return text + slowed * found.job.has_stacks + "."


def plan(found: Diagnosis) -> str:
    if not (listed := " -> ".join(f"{duration(ns)} {when}" for when, ns in stages(found))):
        return ""
    return f"Plan{', for the mean step' * is_by_mean(found)}: {listed}. {plan_note(found)}".strip()


def remarks(found: Diagnosis) -> list[str]:
    """What costs time and is no fix, and what the replay leaves out."""
    parts = (_hidden, _slow_steps, _idle_batches, _bubble, _replayed)
    return [text for part in parts if (text := part(found))]


def _slow_steps(found: Diagnosis) -> str:
    if not (row := found.slow_steps) or not (step := found.run.typical_step):
        return ""
    text = (
        f"Slow steps ({row['steps']:,} of {step.samples:,}) lift the mean to "
        f"{duration(found.mean_step_ns)}, beyond what any fix explains. Step {row['step']} takes "
        f"{duration(row['slowest_ns'])}"
    )
    if row["cause"]:
        text += (
            f", with {duration(row['more_ns'])} more in {cut(printable(row['cause']), MAX_NAME)}"
        )
        text += f" on rank {row['rank']}" * found.run.has_many_ranks
    return f"{text}: see critical-path --step {row['step']}."


def _idle_batches(found: Diagnosis) -> str:
    return " ".join(
        f"{(step.batch_type or 'other').capitalize()} steps take {time:.0%} of the time, and the "
        f"device computes for only {compute:.0%} of one: see critical-path --step {step.step}."
        for step, time, compute in found.idle_batches
    )


def _bubble(found: Diagnosis) -> str:
    if not (wait_ns := found.bubble_ns):
        return ""
    return (
        f"A rank waits {duration(wait_ns)} ({wait_ns / found.step_ns:.0%}) in sends and receives, "
        "as a pipeline's stages do while it fills and drains. More micro-batches, or an "
        "interleaved schedule, shrink that."
    )


def _hidden(found: Diagnosis) -> str:
    if found.doubt or not found.costs:
        return ""
    first, *others = found.costs[:MAX_FIXES]
    listed = [f"{first.name} costs {duration(first.cost_ns)}"]
    listed += [f"{each.name} {duration(each.cost_ns)}" for each in others]
    own = (*_OF_LIMIT.get(found.bound_by, ()), *_OF_ANY_LIMIT)
    is_own = any(each.name in own for each in found.costs)
    limit = "other work" if is_own else _LIMITS.get(found.bound_by, "other work")
    verb = "are" if limit == "copies" else "is"
    return f"No gain for now: {', '.join(listed)}, but {limit} {verb} the limit."


def _replayed(found: Diagnosis) -> str:
    if found.doubt or len(found.replayed_ranks) == len(found.run.ranks):
        return ""
    text = f"This replays {len(found.replayed_ranks)} of the {len(found.run.ranks):,} ranks"
    if found.is_sampled:
        text += ", as memory allows no more" * found.room.is_capped
        return f"{text}: those that findings name, and those that arrive last."
    return f"{text}, as the others have no step {found.typical_window[1]}."
