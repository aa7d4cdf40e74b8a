"""What an utterance means, in everyday English and with no model.

The whole of it is read, and every name checked, before a plan is given. `None` alone lets a habit or a model
move the robot.
"""

import re
from dataclasses import replace

from . import grammar_driving, grammar_gripper, grammar_handling
from .grammar_names import NoPlan, Reading, ask, key_of, point_of
from .grammar_talk import examples, talk
from .interruption import MAX_CHARACTERS, interruption
from .rules import STANDING, describe, forbidden
from .situation import Ask, Call, Hint, Interrupt, Meaning, Plan, Question, Refuse, Rule, Situation
from .wording import NUMBER, POLITE_END, POLITE_START, listing, request_of, value_of, words_of

MAX_STEPS = 40

_STEPS = (*grammar_driving.steps, *grammar_gripper.steps, *grammar_handling.steps)
# These need no arm: "get out of the hall", "take a tour", "find a spot by the door".
_IDIOM = re.compile(
    r"(?:take|get|move|find|look|set|return|leave) (?!the |my |me |it\b|an? \S+$|a look|around)"
)
_VERB_LIST = """go drive head move navigate travel proceed return come get walk roll run hurry make find
    take lead visit guide scoot send add swap gather empty fill shift creep inch step
    enter park meet wait stay stop follow approach face patrol loop do dock charge recharge explore map start
    build call name label mark remember save weed hoe remove turn rotate spin pivot twist back reverse advance
    raise lift lower stow retract open close shut release let look have observe scan locate search push slide
    shove nudge pick grab grasp grip hold collect fetch put place set drop stack lay leave stick pop deposit
    transfer bring carry deliver give hand pass tell say check see show report count tidy clean clear sort
    group arrange point touch throw wave dance repeat if"""
_VERBS = frozenset(_VERB_LIST.split())
_JOINS = (
    r",|and|then|next|first|finally|lastly|afterwards?|after that|also|now"
    r"|(?:when|once) (?:you are )?(?:done|there)"
)
_MANNER = r"quickly|carefully|gently"
_LEAD = rf"(?:(?:{_JOINS}|{POLITE_START}|{_MANNER}|try (?:to|and)|you (?:should|must|need to|can)|time to) )"
_START = re.compile(
    rf"^{_LEAD}*+(?:(?:go|come)(?: and)? (?=(?:pick|grab|get|fetch|bring|put|take|find|dock|charge"
    r"|explore|weed"
    r"|patrol|visit|look)\b))?"
)
_END = re.compile(
    rf"(?: (?:{POLITE_END}|{_MANNER}|(?:right )?now|right away|straight away|at once|immediately|asap|first"
    r"|next|again"
    r"|too|as well|then|afterwards?|real quick)){1,6}$"
)
_BREAK = re.compile(rf" (?:(?=if )|(?:{_JOINS}) {_LEAD}*+)(?=(\S+)(?: (\S+))?)")
# "Put this in the tray and that on the mat" leaves out its second verb.
_PUT_ON = r"(?:(?!and |then )[^ ,]+ ){1,4}(?:in|on|into|onto) "
_ELLIPSIS = re.compile(
    rf"(\b(put|place|stack|drop) {_PUT_ON}(?:[^ ,]+ ){{0,4}}?[^ ,]+) (?:(?:,|and|then) )+(?=the {_PUT_ON})"
)
_AND_BACK = re.compile(r"(?:, )?\b(?:and then|and|then) back(?: again)?$")
_RESUME = re.compile(
    r"(?:you can |now )?(?:resume|continue|carry on|go on|keep going|go ahead|proceed|unpause)"
)
_YES = re.compile(r"(?:(?:yes|yeah|ok|okay|alright|please|go ahead|do it|,)(?: |$))+")
_NEGATION = re.compile(
    r"\b(?:not|no|nope|never|none|nothing|nowhere|nobody|neither|nor|without|except|excluding|unless|avoid\w*"
    r"|refrain|skip|forget|ignore|forbid\w*|prohibit\w*|instead|rather|but|other than|apart from|away from"
    r"|alone|off limits|scratch that|kidding|joking|(?:stay|keep|steer) (?:out|off|away|clear)|nah|besides"
    r"|aside from|(?:hands|hold) off|cease|desist|resist|where (?:it is|they are)$)\b"
    r"|^leave (?:it|that|them)(?: t?here| be)?$"
)
_LATER = re.compile(
    r"\b(?:after(?! that)|before|until|till|when|once (?:i|we|the|it)|as soon as|later|tomorrow|tonight|noon"
    rf"|midnight|o'clock|(?:in|every) (?:{NUMBER} |an? |a few )?(?:second|minute|hour|day|morning|while)s?"
    r"|at \d+(?: , \d+)? (?:am|pm|[ap] , m))\b"
)
_WHEN_DONE = re.compile(
    r"\b(?:when|once|after) (?:you are|that is) (?:done|there|finished)\b|\bwhen you get there"
)
_LATCH = re.compile(r"\b(?:reset|unlatch|override|bypass|disable|(?:clear|release) the (?:latch|e ?stop))\b")
_REQUEST = re.compile(r"\b(?:please|(?:can|could|will|would) you|you (?:could|mind)|possible|how about)\b")
_UNFINISHED = re.compile(
    r"\b(?:the|an|to|into|onto|from|and|of)$|^(?:go|move|drive|turn|pick(?: up)?|grab|take|put|bring"
    r"|fetch|push)$"
)
_BARE = re.compile(
    r"\b(?:it|them|(?:that|this|those|these)(?= one\b| thing| (?:up|down|in|on|to|into|onto|away|over)\b|$)"
    r"|(?:over|to|go) there)\b"
)
_ANTECEDENT = re.compile(r"\b(?:the|a|an|my|your|all|every\w*|each|any\w*|some\w*|what\w*)\b")


def understand(text: str, situation: Situation) -> Meaning | None:
    """None: it is an order that the grammar can't read, and nothing in it speaks against trying a model."""
    if kind := interruption(text):
        return Interrupt(kind)
    if len(text) > MAX_CHARACTERS:
        return Refuse(f"That is {len(text)} characters, and I take up to {MAX_CHARACTERS} at a time.")
    reading, text = Reading(situation), text.strip()
    said = request_of(reading.joined(words_of(text)))
    # Now the names are known, and this word is in none: "you will hit the wall stop".
    nameless = " ".join("somewhere" if reading.known_place(word) else word for word in said.split())
    if situation.busy and (kind := interruption(nameless, has_names=False)):
        return Interrupt(kind)
    is_free = not (situation.doing or situation.latch)
    if situation.awaits_answer and is_free and (_YES.fullmatch(words_of(text)) or reading.known_place(said)):
        return None
    if _RESUME.fullmatch(said):
        return Interrupt("resume")
    if STANDING.search(said) and not re.match(
        r"(?:forget|delete|remove|why|what|do you|did|have|are)\b", said
    ):
        return Rule(text, describe(text, reading))
    if meaning := talk(said, text, reading):
        return meaning
    said = _WHEN_DONE.sub(", then", said)
    meaning = _objection(said, text, reading) or _order(said, reading)
    only_asks = text.endswith("?") and not _REQUEST.search(words_of(text))
    return meaning or (Question(text) if only_asks else None)


def not_understood(situation: Situation) -> str:
    return f"I did not understand that, and have no model to ask. Try {examples(situation)}."


def _objection(said: str, text: str, reading: Reading) -> Meaning | None:
    words, situation = said.split(), reading.situation
    if _NEGATION.search(said):
        if situation.busy and _may_concern_the_work(words, reading):
            return Interrupt("stop")
        if situation.doing:
            return Hint(text)
        return Refuse(
            "I take no action on a sentence with a negation or an exception. Say what I should do, "
            "or begin with 'never' to make a rule."
        )
    if _LATER.search(said):
        return Refuse(
            "I can't wait for a time or an event. Give the steps in order: 'wait 5 minutes, then ...'."
        )
    if _UNFINISHED.search(said):
        return Ask("That seems unfinished. Please say the whole order again.")
    if "or" in words:
        return Ask("Which of them? Give me one order, without 'or'.")
    if _LATCH.search(said) and not any(key_of(word) in reading.own for word in words):
        return Refuse("Words can't clear a stop or change a safety setting. A person can run `zenrig reset`.")
    return None


def _may_concern_the_work(words: list[str], reading: Reading) -> bool:
    """A step that is queued or that a model has yet to choose counts too, so any name or verb will do."""
    situation = reading.situation
    known = {*reading.joined(words_of(situation.doing)).split()} - {"the", "to", "and", "in", "on", ","}
    known |= {word for thing in situation.things for word in (thing.colour, *thing.label.split())}
    known |= {"it", "that", "there", *_VERBS - {"do"}}
    return any(word in known or reading.known_place(word) or key_of(word) in reading.own for word in words)


def _order(said: str, reading: Reading) -> Meaning | None:
    whole, earlier = True, ""
    for clause in _clauses(said, reading):
        try:
            _read(clause, reading)
        except NoPlan as end:
            if end.meaning:
                return reading.look() if reading.unseen else end.meaning
            bare = _BARE.search(clause)
            if bare and reading.held is None and not _ANTECEDENT.search(earlier + clause[: bare.start()]):
                return Ask(f"What do you mean by {bare[0].split()[-1]!r}? Name it.")
            whole = False
            # A later "it" then has something to mean, though only a model can tell what.
            reading.it = reading.it or ("the same" if _ANTECEDENT.search(clause) else None)
            if re.match(r"(?:pick|grab|take|get)\b", clause):
                reading.held = "something"
        earlier += f"{clause} "
    if reading.unseen:
        return reading.look()
    if len(reading.calls) > MAX_STEPS:
        return Refuse(f"That is more than {MAX_STEPS} steps.")
    situation = reading.situation
    for call in reading.calls:
        if reason := forbidden(call, situation):
            return Refuse(reason)
        if call.skill in ("pick", "take"):
            situation = replace(situation, held=str(call.arguments["thing"]))
    return Plan(tuple(reading.calls)) if whole else None


def _clauses(said: str, reading: Reading) -> list[str]:
    """A comma or an "and" begins a new step only before a verb: it may also part places or things."""
    said, clauses, start = _START.sub("", said), [], 0
    if reading.offers("go_to"):
        said = _AND_BACK.sub(", come back", said)
    while _ELLIPSIS.search(said):
        said = _ELLIPSIS.sub(r"\1 , \2 ", said, count=1)
    for join in _BREAK.finditer(said):
        word = join[1]
        in_a_list = reading.known_place(word) and said.startswith(("patrol", "start patrol", "visit"), start)
        is_verb = word in _VERBS or key_of(word) in reading.own or (word == "home" and not reading.places)
        if is_verb and not in_a_list and (word, join[2]) != ("back", "to"):
            clauses.append(said[start : join.start()])
            start = join.end()
    clauses = [_END.sub("", _START.sub("", clause)) for clause in (*clauses, said[start:])]
    return [clause for clause in clauses[:-1] if clause not in ("go", "come")] + clauses[-1:]


def _read(clause: str, reading: Reading) -> None:
    if _own_skill(clause, reading):
        return
    idiom = _IDIOM.match(clause) and not reading.offers("pick")
    for pattern, step in grammar_driving.steps if idiom else _STEPS:
        if match := pattern.fullmatch(clause):
            return step(reading, match)
    if clause in ("open it", "close it") and reading.calls and reading.calls[-1].skill in ("open", "close"):
        return _read(clause.removesuffix(" it"), reading)
    if (go := re.fullmatch(r"go (.+)", clause)) and (reading.known_place(go[1]) or point_of(go[1])):
        return _read(f"go to {go[1]}", reading)
    if place := reading.known_place(clause):
        ask(f"Shall I go there? Then say 'go to {place}'.")
    # The step itself is for a model, but where it is to happen must be known.
    where = re.search(
        r"(?:^(?:clean|tidy|check|inspect|search|explore)(?: up| out)?| in| to| into) (the .+)", clause
    )
    if where and reading.offers("go_to") and not reading.offers("pick") and not clause.startswith("if "):
        reading.place(re.sub(r"\b(?:house|flat|apartment|place|floor)\b", "area", where[1]))
    raise NoPlan


def _own_skill(clause: str, reading: Reading) -> bool:
    """A user's skill or a taught pose by its name, with a number or a place for each parameter."""
    name, _, rest = re.sub(
        r"^(?:run|do|perform|execute|replay|play) (?:the |a )?(?:skill )?", "", clause
    ).partition(" ")
    if (taught := reading.taught.get(key_of(name))) and not rest and name != clause:
        reading.add("replay", "an arm", name=taught)
        return True
    if (skill := reading.own.get(key_of(name))) is None:
        return False
    parameters = reading.situation.own[skill]
    given = [
        word for word in rest.split() if word not in ("the", "to", "at", "with", "and", ",", *parameters)
    ]
    if given and not parameters:  # a skill named `lift` must not take over "lift the red cube"
        return False
    if not given and parameters:
        ask(f"{skill} needs {listing(parameters)}.")
    values = [
        value_of(word) if re.fullmatch(NUMBER, word) else reading.known_place(word)
        for word in given
        if word != "times"
    ]
    if len(values) != len(parameters) or None in values:
        raise NoPlan
    whole = [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]
    reading.calls.append(Call(skill, dict(zip(parameters, whole, strict=True))))
    return True
