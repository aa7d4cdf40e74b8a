"""Utterances that are no orders: questions, hints, and the upkeep of rules and habits."""

import re
from collections.abc import Callable

from ..vision.naming import name_of
from .grammar_names import Reading, bare, things_called
from .rules import ban_in, room_at
from .situation import Ask, Forget, Hint, Look, Meaning, Question, Reply, Situation
from .wording import listing, request_of, words_of

_EXAMPLES = {
    "go_to": "go to {place}",
    "drive_by": "back up 30 cm, then turn left",
    "explore": "explore",
    "dock": "dock",
    "name_place": "call this place the corner",
    "fetch": "bring the red cube to {place}",
    "place": "put the red cube in the tray",
    "open": "open the gripper",
    "observe": "what do you see",
    "weed_row": "weed the row",
}
_TELL = re.compile(r"^(?:tell (?:me|us)|let me know|do you know|say|i wonder|i want to know) (?:about )?")
_NOW = re.compile(r"(?: (?:right now|now|currently|at the moment|exactly|there|here))+$")
_QUESTION = re.compile(
    r"(?:what|where|why|when(?= (?:did|do|will|are|is))|who|whose|which|how|is|are|am|was|were|did|does|has"
    r"|had|should|shall|may|might|can|could|will|would|(?:do|have) (?:you|i|we|they)|explain|describe)\b"
)
_REPORTED = re.compile(
    r"\b(?:said|says|saying|told|tells|asked|asks|wrote|heard|thought|wonder\w*|imagine|suppose"
    r"|pretend|yesterday"
    r"|went|drove|the (?:phrase|words?|sentence|command))\b|^(?:say|repeat|spell|translate)\b"
)
_REMARK = re.compile(
    r"(?:(?:the|my|your) (?:\S+ ){1,3}|(?:it|this|that|there|he|she|they|you) )(?:is|are|was|were|has|have)\b"
    r"|(?:i|we) (?:am going|will|might|think|like|love|hate|have to)\b|\S+ (?:is|was) "
    r"|(?:lol|(?:ha)+|hm+|wow|oops|testing|good|nice|bad|shut up|be quiet)(?: \w+){0,2}$"
)
_HINT = re.compile(r"(?:hint|tip|fyi|note|by the way|be (?:careful|gentle)|careful|mind the|beware)\b")
_ADVICE = re.compile(
    r"(?:try|use|aim|i mean[t]?|a (?:bit|little)|more|less|further|closer|higher|lower$|too|almost|the other"
    r"|(?:go |drive |move )?(?:slower|faster|slowly|gently)$|slow down|speed up|hurry up)\b"
)
_FORGET = re.compile(r"(?:forget|delete|remove|clear|erase|drop|scrap|unlearn) (?:about )?(?P<what>.+)")
_WHICH = re.compile(
    r"(?P<all>all (?:of )?)?(?:the |your |my |that |this )?(?P<last>last |latest )?(?:standing )?"
    r"(?P<kind>rule|habit)(?P<plural>s)?(?: (?:number |# )?(?P<number>\d{1,6}|one)"
    r"| (?:about |for |of |on |to |that |, )?(?P<words>.+))?"
)


def examples(situation: Situation) -> str:
    place = next(iter((*situation.landmarks.rooms, *situation.landmarks.places)), None)
    said = [text for skill, text in _EXAMPLES.items() if skill in situation.skills]
    said += [name.replace("_", " ") for name in situation.own]
    return listing((f"'{text.format(place=f'the {place}' if place else '1, 2')}'" for text in said), "or")


def talk(said: str, text: str, reading: Reading) -> Meaning | None:
    """The meaning of an utterance that asks for no action. None if it may be an order."""
    situation = reading.situation
    if (match := _FORGET.fullmatch(said)) and (which := _WHICH.fullmatch(match["what"])):
        return _forget(which, situation)
    question = _NOW.sub("", _TELL.sub("", said))
    for pattern, answer in _ANSWERS:
        if match := pattern.fullmatch(question):
            reply = answer(reading, match)
            return Reply(reply) if isinstance(reply, str) else reply or Question(text)
    if _HINT.match(said) or (situation.doing and (_ADVICE.match(said) or _REMARK.match(said))):
        return Hint(text)
    if _TELL.match(said) or _QUESTION.match(said) or _REMARK.match(said) or _REPORTED.search(said):
        return Question(text)
    return None


def _forget(which: re.Match[str], situation: Situation) -> Meaning:
    kind = which["kind"]
    kept = situation.rules if kind == "rule" else situation.habits
    if which["number"]:
        number = 1 if which["number"] == "one" else int(which["number"])
        chosen = kept[number - 1 : number]
    elif which["words"]:
        wanted = {*which["words"].replace("_", " ").split()} - {"the", ","}
        chosen = tuple(text for text in kept if wanted <= {*words_of(text).split()})
    else:
        chosen = kept[-1:] if which["last"] else kept
    if not chosen or (len(chosen) > 1 and not (which["plural"] or which["all"])):
        return Ask(f"Which {kind}? {_numbered(kind, kept)}" + f" Say 'forget {kind} 1'." * bool(kept))
    reply = f"Forgotten: {listing(map(repr, chosen))}."
    return Forget(reply, rules=chosen) if kind == "rule" else Forget(reply, habits=chosen)


def _numbered(kind: str, texts: tuple[str, ...] | list[str]) -> str:
    lines = (f"{number}. {text[:70]}" for number, text in enumerate(texts, 1))
    return f"My {kind}s: {listing(lines, most=40)}." if texts else f"I have no {kind}s."


def _rules(reading: Reading, _match: re.Match[str]) -> str:
    rules = reading.situation.rules
    return _numbered("rule", [f"({'enforced' if ban_in(r, reading) else 'for a model'}) {r}" for r in rules])


def _where_am_i(reading: Reading, _match: re.Match[str]) -> str:
    if (pose := reading.situation.pose) is None:
        return "I don't know where I am." if reading.offers("drive_by") else "I stay where I am mounted."
    room = room_at(pose, reading.situation.landmarks)
    return f"I am {f'in the {room}, ' if room else ''}at {pose.x_m:.1f}, {pose.y_m:.1f}."


def _what_i_see(reading: Reading, match: re.Match[str]) -> str | Meaning | None:
    situation, phrase = reading.situation, match.groupdict().get("thing")
    if phrase and (place := reading.known_place(phrase)):
        room = situation.landmarks.rooms.get(place)
        at = (room.goal or room.outline[0]) if room else situation.landmarks.places[place]
        return f"The {place} is at {at[0]:.1f}, {at[1]:.1f}."
    if not reading.offers("observe"):
        return "I have no camera that recognises things."
    if situation.detector is None:
        return None
    found = things_called(phrase, situation.things) if phrase else situation.things
    if not (found or situation.looked or situation.doing or reading.offers("fetch")):
        return Look(bare(phrase or "")[:100])
    if not phrase:
        return reading.in_view()
    spots = (
        f"the {name_of(thing)} "
        + ("in my gripper" if thing.state == "held" else "at {:.2f}, {:.2f}".format(*thing.block.centre_m))
        for thing in found
    )
    return f"I see {listing(spots)}." if found else f"I see no {bare(phrase)}. {reading.in_view()}"


def _held(reading: Reading, _match: re.Match[str]) -> str:
    held = reading.situation.held
    return f"I am holding {'nothing' if held is None else held if held == 'something' else f'the {held}'}."


def _doing(reading: Reading, _match: re.Match[str]) -> str:
    situation = reading.situation
    task = (
        f"I am working on {request_of(words_of(situation.doing))!r}."
        if situation.doing
        else "I am moving, on an order that was not given in words."
        if situation.moving
        else "I have no task."
    )
    return f"{task} I am stopped: {situation.latch}" if situation.latch else task


def _why(reading: Reading, match: re.Match[str]) -> str:
    situation = reading.situation
    if situation.last_failure and not (situation.latch or situation.doing):
        return f"My last task ended early: {situation.last_failure}"
    return _doing(reading, match) + " Nothing holds me back." * (not situation.latch)


_ANSWERS: tuple[tuple[re.Pattern[str], Callable[[Reading, re.Match[str]], str | Meaning | None]], ...] = (
    tuple(
        (re.compile(pattern), answer)
        for pattern, answer in (
            (
                r"where (?:are you|you are|are we|am i|is the robot)(?: at)?|(?:what|which) "
                r"room (?:are you in|is this)"
                r"|(?:what is )?your (?:current )?(?:position|location|pose)",
                _where_am_i,
            ),
            (
                r"what (?:(?:objects|things) )?(?:(?:do |can )?you see|are you seeing|(?:is|are) (?:there )?"
                r"(?:on the table|in front of you|in view))(?: on the table)?"
                r"|(?:list|describe) (?:the (?:objects|things"
                r"|scene|table)|what you see)|(?:do you )?see anything",
                _what_i_see,
            ),
            (
                r"what (?:are you|you are) (?:holding|carrying)|are you (?:holding|carrying) (?:any"
                r"|some)thing"
                r"|what (?:is|do you have) in (?:your|the) (?:hand|gripper)|what (?:do you (?:hold|have)"
                r"|have you got)",
                _held,
            ),
            (
                r"(?:where is|is there|(?:do you )?see) (?P<thing>(?:the|a|an|my) (?:\S+ ){0,2}\S+|\S+)",
                _what_i_see,
            ),
            (
                r"what (?:are you|you are) (?:doing|up to|working on)|where are you (?:going|headed|heading)"
                r"|(?:what is )?(?:your |the )?status|what is (?:going on|happening)|are "
                r"you (?:busy|done|finished"
                r"|moving|ok|okay)(?: yet)?|how (?:are you|is it going)",
                _doing,
            ),
            (
                r"why(?: (?:did|have|are|do|is|will) (?:not )?(?:you|it|that|the robot) (?:not "
                r"|just )?(?:stop(?:ped)?"
                r"|halt|pause[d]?|fail|stuck|mov(?:e|ing)|waiting)| you stopped| not)?"
                r"|what (?:happened|went wrong|is wrong"
                r"|is the (?:matter|problem)|stopped you|made you stop)|are you stuck",
                _why,
            ),
            (
                r"help(?: me)?|what (?:else )?(?:can you|you can) do|what can i (?:say|ask)|who are you"
                r"|(?:what are|list) your (?:skills|abilities|commands)",
                lambda reading, _: f"Try {examples(reading.situation)}. 'Stop' always stops me.",
            ),
            (
                r"(?:what|which) (?:places|rooms)(?: do you know| are)?|where can you go"
                r"|list (?:the )?(?:places|rooms)",
                lambda reading, _: (
                    f"I know {listing(dict.fromkeys(reading.places.values()), most=40) or 'no places'}."
                ),
            ),
            (
                r"(?:(?:list|show(?: me)?|what are|what|which) )?(?:all )?(?:the |your "
                r"|my )?(?:standing )?rules"
                r"(?: do you (?:have|know|follow)| are)?",
                _rules,
            ),
            (
                r"(?:(?:list|show(?: me)?|what are|what|which) )?(?:all )?(?:the |your )?habits(?: do "
                r"you have)?"
                r"|what have you learn(?:ed|t)",
                lambda reading, _: _numbered("habit", reading.situation.habits),
            ),
            (
                r"|you|there|good (?:morning|afternoon|evening|night|job|work)|done|great|nice|perfect"
                r"|(?:good ?)?bye",
                lambda *_: "I am listening.",
            ),
        )
    )
)
