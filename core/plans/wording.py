"""A plan in words, for its report, the model and the command line."""

from .plan import Plan, Progress
from .timing import local_time


def headline(plan: Plan) -> str:
    done = sum(one.state == "done" for one in plan.steps)
    share = f", {done} of {len(plan.steps)} steps done" if done < len(plan.steps) else ""
    return f"{plan.name} (plan {plan.number}, {local_time(plan.due_s, plan.zone)}): {plan.state}{share}."


def report(plan: Plan) -> str:
    if not plan.steps:
        return plan.note
    lines = [f"{headline(plan)} {plan.note}".rstrip()]
    if plan.state != "missed":
        lines += map(_line, plan.steps)
    if plan.resumable:
        lines.append(f'Say "resume plan {plan.number}" to have me do what is left.')
    return "\n".join(lines)


def _line(progress: Progress) -> str:
    state = "not begun" if progress.state == "waiting" else progress.state
    parts = (f"{progress.step.id}. {progress.step.do}: {state}.", progress.result, progress.seen)
    return " ".join(filter(None, parts))
