"""What the page leads with: the verdict, the plan, the step's make-up, the fixes and the doubts."""

from tracewh.analysis.diagnosis.findings import Finding
from tracewh.analysis.diagnosis.job import Job
from tracewh.analysis.diagnosis.record import entry
from tracewh.output import make_up, verdict
from tracewh.output.report.section import Section, Subject
from tracewh.output.units import duration
from tracewh.query.run import Row
from tracewh.query.texts import query_text


def facts(subject: Subject) -> list[tuple[str, str]]:
    own = subject.recorded
    listed = [("Ranks", f"{len(subject.run.ranks):,}")]
    if own["gpu"] and subject.has["device"]:
        listed.append(("GPU", own["gpu"]))
    if span_ns := subject.rank.facts["dur_ns"]:
        listed.append(("Recorded", duration(span_ns)))
    listed.append(("Entries", f"{subject.run.facts['entries']:,}"))
    if subject.run.has_many_ranks:
        listed.append(("In detail", f"rank {own['rank']}, {subject.why}"))
    return listed


def findings(subject: Subject) -> Section:
    found, section = subject.found, Section(subject, "findings", "Diagnosis", of_rank=False)
    section.add("verdict", text=verdict.what_it_is(found))
    for text in filter(None, (verdict.set_aside(found), verdict.no_fix(found))):
        section.add("lead", text=text)
    others = [Job(found.run, step) for step in found.run.typical_steps[1:]]
    jobs = [_make_up(section, job) for job in (found.job, *others)]
    section.add("overview", plan=_plan(subject), make_ups=[job for job in jobs if job["groups"]])
    entries: list[tuple[Finding, int | None, str]]
    entries = [(fix.finding, fix.gain_ns, fix.what_if) for fix in found.fixes]
    entries += [(finding, None, finding.what_if) for finding in found.costs]
    if entries:
        section.add(
            "findings",
            findings=[entry(*each) | {"ranks": each[0].ranks} for each in entries],
            step_ns=found.step_ns,
            mean_step_ns=found.mean_step_ns,
            period="step" if subject.has["steps"] else "trace",
            ranks=len(subject.run.ranks),
        )
    for text in verdict.remarks(found):
        section.note(text)
    return section


def as_recorded(subject: Subject) -> str:
    return ", with nothing left out" * bool(subject.found.window["set_aside_ns"])


def _plan(subject: Subject) -> Row | None:
    if not (stages := verdict.stages(subject.found)):
        return None
    what = "step" if subject.has["steps"] else "trace"
    title = f"Plan: the {'mean ' * verdict.is_by_mean(subject.found)}{what}, fix upon fix"
    return {"title": title, "stages": stages, "note": verdict.plan_note(subject.found)}


def _make_up(section: Section, job: Job) -> Row:
    step, groups = job.step, make_up.groups(job)
    title = f"Step {step.step}" if step else "The whole trace"
    title += f" on rank {job.rank.only_rank}" * section.run.has_many_ranks
    if step:
        title += f": {duration(step.finish_ns - step.start_ns)}"
    title += as_recorded(section.subject)
    keys = {group.key.rpartition("_")[2] for group in groups}
    which = f"rank = {job.rank.only_rank}" + (f" AND step = {step.step}" if step else "")
    for key in ("categories", "phases"):
        if key in keys:
            section.cite(query_text(f"report/{key}"), which=which, title=title)
    if step and job.categories and groups[0].total_ns > 1.01 * (step.finish_ns - step.start_ns):
        groups[0] = groups[0]._replace(label=f"{groups[0].label}, summed over streams")
    has_batch = step is not None and step.requests is not None
    return {
        "title": title,
        "batch": make_up.batch(step) if step and has_batch else None,
        "groups": [[group.label, list(group.parts.items())] for group in groups],
        "mfu": make_up.mfu(job),
    }


def health(subject: Subject) -> Section:
    section = Section(subject, "health", "Trace health", of_rank=False)
    section.cite("SELECT rank, severity, problem, message FROM trace_health WHERE $here")
    if not (problems := subject.found.problems):
        return section.note("No problem was found in the trace.")
    return section.add("health", problems=problems, ranks=len(subject.run.ranks))
