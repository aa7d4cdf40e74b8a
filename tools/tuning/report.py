"""What `zenrig tune` prints: the run, the edits that were kept, and the gate's ruling."""

from dataclasses import asdict
from typing import Any

from ..learning.folder import RunFolder
from ..learning.report import difference, spent, summary
from ..terminal import columns, one_line
from .cases import Cases
from .tuner import Plan


def tuning_summary(folder: RunFolder, plan: Plan, cases: Cases) -> tuple[dict[str, Any], str]:
    """Only the final gate makes a success."""
    record, (document, text) = folder.record, summary(folder)
    best, final = record.best_version, record.final
    document |= {"success": bool(final and final.good), "gate": None}
    if best is None or final is None:
        return document, text
    ruling, gate = plan.gate.ruling(folder.results_of(best, final)), plan.gate
    held_out = [name for name, case in cases.by_name.items() if case.held_out and not plan.gate_only]
    document["gate"] = asdict(ruling) | {"required": gate.model_dump(), "held_out": held_out}
    rows = [["case", "weight", "passed", "", "first failure"]]
    for one in ruling.cases:
        name, mark = (
            one_line(one.case) + " (held out)" * (one.case in held_out),
            "ok" if one.clears else "LOW",
        )
        rows.append([name, f"{one.weight:g}", f"{one.passes} of {one.samples}", mark, one_line(one.reason)])
    verdict = f"The gate is passed, with an overall rate of {ruling.rate:.1%}."
    if ruling.complaints:
        verdict = f"The gate is NOT passed: {'; '.join(ruling.complaints)}."
    if plan.gate_only:
        text = spent(record, folder.receipt)
    elif not held_out:
        verdict += " No case was held out, so this says nothing of other inputs."
    changes = "\n".join(difference(record.versions[0], best))
    return document, "\n\n".join(filter(None, (text, changes, columns(rows), verdict)))
