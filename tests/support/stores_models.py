"""Scripted models for the three roles of `zenrig tune`, on examples/stores. The agent heeds its wording."""

import json
import re
import shutil
from pathlib import Path

from scripted_model import call, prose

EXAMPLE = Path(__file__).parents[2] / "examples" / "stores"

SINGULAR = {"kind": "parameter_description", "tool": "lookup", "parameter": "q", "text": "In the singular."}
CURT = {"kind": "section", "heading": "Answers", "text": "Give a place as `bay N` alone."}
RENAMED = {"kind": "display_name", "tool": "lookup", "text": "find_part"}
NO_TOOLS = {"kind": "constraint", "text": "Use no tools."}
# It mends what practice shows, and breaks the case that is held out.
OVERFITTED = {"kind": "constraint", "text": "Places have one digit."}


def copy_of_example(path):
    return Path(shutil.copytree(EXAMPLE, path / "stores", ignore=shutil.ignore_patterns("__pycache__")))


def agent(request):
    system, story = (message["content"] for message in request["messages"])
    tool = request["tools"][0]["function"]
    question, found = re.search("Request: (.*)", story)[1], re.search(r"-> done: (\{.*\})", story)
    if "Use no tools" in system or "-> failed" in story:
        return call("give_up", reason="I can't find that.")
    if not found:
        part = re.search("bolt|washer|belt|fuse|caster", question)[0]
        return call(tool["name"], q=part if "singular" in json.dumps(tool) else f"{part}s")
    bay, count = json.loads(found[1]).values()
    if "JSON" in question:
        return prose(found[1])
    if "how many" in question or not count:
        return call("finish", summary=f"There are {count} in bay {bay}." if count else "Out of stock.")
    curt = "`bay N`" in system and not ("one digit" in system and bay > 9)
    return call("finish", summary=f"bay {bay}" if curt else f"They are in bay {bay}!")


def analyst(request):
    failures = json.loads(request["messages"][1]["content"])["failures"]
    classed = [
        {
            "case": one["case"],
            "class": "tool_misuse" if one["outcome"] == "failed" else "wrong_format",
            "why": "So.",
        }
        for one in failures
    ]
    return prose(json.dumps({"failures": classed}))


def edits(*proposed):
    return prose(json.dumps({"edits": [edit | {"reason": "It may help."} for edit in proposed]}))
