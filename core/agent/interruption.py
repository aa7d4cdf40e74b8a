"""Whether words mean "stop" or "pause". Every client asks this first, so it imports nothing heavy."""

import re
from typing import Literal

MAX_CHARACTERS = 500  # of an utterance; a stop is heard in one of any length

_NUMBER = r"(?:\d|(?:one|two|three|four|five|six|seven|eight|nine|ten|fifteen|twenty|thirty|half)\b)"
_STOP = (
    r"s+t+[oa]+h?p+(?<!tap)|sto$|e ?stop|halt|freeze|abort|cancel|whoa+|woah?|enough|never ?mind|emergency"
    r"|(?:stand|stay|keep|hold|be) still|(?:stay|remain) (?:right )?(?:put|where you are"
    rf"|t?here(?! (?:for )?{_NUMBER}))|hold (?:your )?position"
    r"|(?:look|watch) out(?! for)|no[ ,;]+no|^(?:oh )?no+$"
    r"|(?:do ?n[' ]?t|do not) (?:move|drive|go on|continue)(?= ?[,;]| (?:now|please|any|yet|at all|an inch"
    r"|a muscle)|$)|no (?:further|farther|(?:more )?moving)|mind stopping"
    r"|^(?:don'?t|quit|cease|brake|stay|terminate|give up|shut down)$"
    r"|quit (?:it|that|\w+ing)|cut it out|knock it off|stand down"
)
_PAUSE = (
    r"pause|wait|hold (?:on|up)(?! to)|(?<!and )hold it|hang on|^hold$|^stand ?by$"
    r"|(?:one|just a) (?:sec|second|moment|minute)$"
)
_WORD = re.compile(rf"\b(?:(?P<stop>{_STOP})|{_PAUSE})\b")
_A_STEP = re.compile(
    rf" (?:(?:here |there )?(?:for )?(?!one (?:sec|moment)\w*$){_NUMBER}"
    r"|(?:for me )?(?:in|at|near|by|beside|next to) the (?!way\b)\w)"
)
_GO = r"go|drive|head|move|navigate|return|come|travel|get|walk|roll|proceed"
_ORDER = rf"\b(?:{_GO}|patrol|visit|bring|fetch|take|carry|call|name|mark|remember|where is)\b"
# Words that can't be in a place's name, so that a "stop" after them is meant as one.
_OUTBURST = r"no|not|oh|please|now|just|you|ok|okay|hey|robot|wait|stop|halt|a|full|actually|and|then|but|it"
_IN_A_NAME = re.compile(
    rf"{_ORDER}.*\b(?:the|to|from|at|as|place|spot|patrol|visit) (?:(?!(?:{_OUTBURST})\b)[\w']+ ){{0,2}}$"
    rf"|^(?:patrol|visit|where is) (?:the )?(?:(?!(?:{_OUTBURST})\b)[\w']+ ){{0,2}}$"
)
_AN_INFINITIVE = re.compile(r"\b(?:you|need|have|got|time|want|going|try|ought) to $")
_A_LAST_STEP = re.compile(rf"^(?:\w+ ){{0,4}}(?:{_GO}) (?:\w+ ){{0,2}}to \w.*\b(?:and|then) $")
_NOT_AN_ORDER = re.compile(
    r"(?:^|[,;] )(?:(?:why|when|where|how come) (?:did|do|have|will|would)? ?(?:you|it|the robot)"
    r"|what made you|did you|always|never|from now on,?(?: always| never)?) (?:just |suddenly )?$"
)
_EVERYDAY = re.compile(r"\b(?:enough|cancel|never ?mind|wait)\b", re.IGNORECASE)
_FILLER = re.compile(
    r"\b(?:please|just|right|now|oh|ok|okay|hey|sorry|actually|(?:can|could|will|would) you"
    r"|that(?:['’]s| is)?|this|it|all|a|on|for|second|moment|minute)\b",
    re.IGNORECASE,
)


def is_bare(text: str) -> bool:
    """Whether a stop or pause says nothing more, as "cancel the night round" does."""
    return len(text.split()) <= 2 or len(re.findall(r"\w+", _FILLER.sub(" ", text))) <= 1


def is_firm(text: str) -> bool:
    """Whether a stop or pause can't be everyday talk, as "is there enough coffee?" is."""
    return is_bare(text) or bool(interruption(_EVERYDAY.sub("x", text)))


def interruption(text: str, *, has_names: bool = True) -> Literal["stop", "pause"] | None:
    """It errs towards stopping, wherever in the text the word stands, so it suits partial transcripts.

    The exceptions are a name ("go to the bus stop"), a step ("wait 5 seconds"), and a question or rule
    about stopping.
    """
    marked = re.sub(r"[.!?;:…\n—]+(?!\d)", ";", text.casefold().replace("’", "'"))
    said = re.sub(r" ?([,;])[,; ]*", r"\1 ", re.sub(r"[^\w',;]+|_|\B'|'\B", " ", marked))
    said, found = " ".join(said.split()).strip(",; "), None
    for word in _WORD.finditer(said):
        before = said[max(0, word.start() - 100) : word.start()]
        if _NOT_AN_ORDER.search(before) or _A_LAST_STEP.search(before):
            continue
        if (
            has_names
            and " " not in word[0]
            and _IN_A_NAME.search(before)
            and not _AN_INFINITIVE.search(before)
        ):
            continue
        if word["stop"]:
            return "stop"
        if not (word[0] == "wait" and _A_STEP.match(said, word.end())):
            found = "pause"
    return found
