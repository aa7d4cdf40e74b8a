"""From text as typed or transcribed to plain lower-case words, with numbers in digits."""

import re
import unicodedata
from collections.abc import Iterable

NUMBER = r"(?:-?(?:0|[1-9][0-9]{0,7})(?:\.[0-9]+)?|one)"

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 20 + 10 * n for n, word in enumerate(_TENS.split())
}
_DIGIT = "|".join(_SMALL.split()[:10])
_TO_99 = rf"(?:(?:{_TENS.replace(' ', '|')})(?: (?:{_DIGIT})\b)?|{_SMALL.replace(' ', '|')})\b"
_SPELT = re.compile(
    rf"\b(?:(?:a|{_DIGIT}) hundred\b(?: (?:and )?{_TO_99})?|{_TO_99})(?: point(?: (?:{_DIGIT})\b)+)?"
)
_UNIT = r"(?:m|cm|met(?:er|re)|centimet(?:er|re)|foot|inch|second|minute|turn|circle|lap)\b"
_AMOUNTS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rf"\b(?:a )?half (?:of )?(?:an? )?(?={_UNIT})(?<!and a half )", "0.5 "),
        (rf"\b(?:a )?quarter (?:of )?(?:an? )?(?={_UNIT})", "0.25 "),
        (rf"\b(?:an?|one) (?:full )?(?={_UNIT}|and a half)", "1 "),
        (r"(?<![.\d])(\d+) and a half\b", r"\1.5"),
        (r"(?<![.\d])(\d+) (\w+) and a half\b", r"\1.5 \2"),
        (r"\b(?:minus|negative) (?:one\b|(?=\d))", lambda match: "-1" if match[0][-1] == "e" else "-"),
    )
)
_MARKS = str.maketrans({"’": "'", "‘": "'", "ʼ": "'", "`": "'", "−": "-", "–": "-", "_": " ", "&": " and "})
# However its apostrophe is mistyped, misplaced or left out.
_NOT = re.compile(r"\b(do|does|did|is|are|must|need|should|could|would|ca|wo|sha)(?:\W?n\W{0,2}t|not)\b")
_TOKEN = re.compile(r"(?<!\w)-?\.?\d+(?:\.\d+)?|\d+|[^\W\d]+(?:'[^\W\d]+)*|\s-+\s|[^\s\"“”«»'()\[\]=-]|\n")
_IN_FULL = {
    **dict.fromkeys(".!?;:…—\n", ","),
    "dnt": "do not",
    **{f"{word}{s}": f"{word} is" for word in ("what", "where", "that", "there") for s in ("'s", "s")},
    **{"can't": "can not", "cannot": "can not", "won't": "will not"},
    **dict.fromkeys(("let's", "lets"), "let us"),
    **dict.fromkeys(("pls", "plz", "kindly"), "please"),
    **{"it's": "it is", "i'm": "i am", "i'd": "i would", "you're": "you are", "what're": "what are"},
    **{"you've": "you have", "goto": "go to", "pickup": "pick up", "u": "you", "°": "degrees"},
}
_COURTESY = re.compile(
    r"\b(?:please|if you (?:please|would|could|can|will|(?:do|would) not mind)(?= ,| please|$)"
    r"|if possible|thank you(?: (?:very|so) much)?|(?:many )?thanks(?: a lot)?|cheers)\b"
)
_GERUND = re.compile(r"\b(?:(?:would|do) you mind|how about) (\w+?)ing\b")
_STEMS = {"driv": "drive", "mov": "move", "tak": "take", "plac": "place", "clos": "close", "com": "come"} | {
    "putt": "put", "grabb": "grab", "dropp": "drop", "gett": "get", "explor": "explore", "patroll": "patrol",
}  # fmt: skip
POLITE_START = (
    r"(?:do you think|i (?:was wondering|wonder) if) you (?:could|can|would)|would you (?:like|care) to"
    r"|(?:is it|would it be) possible (?:for you )?to|it would be (?:great|nice) if you (?:could|would)|"
    r",|hey|hi|hello|ok|okay|alright|all right|um+|uh+|er+|well|so|yes|yeah|robot|zenrig|excuse me|just"
    r"|^(?:oh )?(?:actually|sorry|oh)"  # further on, these take back what was said
    r"|(?:can|could|would|will) you(?: possibly| maybe)?|be (?:so kind as to|a dear and)|let us"
    r"|i (?:would like|would love|want|need) (?:for )?you to|do me a favou?r(?: and)?|go ahead and"
)
POLITE_END = r",|for me|for us|robot|zenrig|ok|okay|buddy|mate|(?:will|would|could|can) you"
_POLITE_START = re.compile(rf"(?:(?:{POLITE_START})(?: |$))*+")
_POLITE_END = re.compile(rf"(?: (?:{POLITE_END})){{1,6}}$")


def words_of(text: str) -> str:
    """Words parted by one space. Every pause is a comma, and a strange symbol stays as a word."""
    text = unicodedata.normalize("NFKC", text.replace("½", " half ")).casefold().translate(_MARKS)
    said = " ".join(map(_in_full, _TOKEN.findall(_NOT.sub(r"\1n't", text))))
    said = _SPELT.sub(_in_digits, said)
    for pattern, replacement in _AMOUNTS:
        said = pattern.sub(replacement, said)
    return said


def request_of(said: str) -> str:
    """`words_of` a text, without its politeness."""
    said = _GERUND.sub(lambda match: _STEMS.get(match[1], match[1]), _COURTESY.sub("", said))
    said = re.sub(r",(?: ,)+", ",", " ".join(said.split()))
    return _POLITE_END.sub("", _POLITE_START.sub("", said, count=1))


def value_of(number: str) -> float:
    return 1.0 if number == "one" else float(number)


def listing(names: Iterable[str], last: str = "and", most: int = 12) -> str:
    """Such as "a, b and c", cut short where there are many."""
    items = list(names)
    items = items if len(items) <= most else [*items[:most], f"{len(items) - most} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def _in_full(token: str) -> str:
    if token in _IN_FULL:
        return _IN_FULL[token]
    if token[0].isspace():
        return ","
    if token.endswith(("n't", "'s")):
        return f"{token[:-3]} not" if token[-1] == "t" else f"{token[:-2]} 's"
    return token.replace(".", "0.") if token.startswith((".", "-.")) else token


def _in_digits(spelt: re.Match[str]) -> str:
    if spelt[0] == "one":  # it may be "the red one"
        return "one"
    whole, _, decimals = spelt[0].partition(" point ")
    total = 0
    for word in whole.split():
        total = max(total, 1) * 100 if word == "hundred" else total + _VALUES.get(word, 0)
    return f"{total}.{''.join(str(_VALUES[word]) for word in decimals.split())}".rstrip(".")
