"""What the names in an order refer to: places, points and things."""

import math
import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import lru_cache
from typing import NoReturn

import numpy as np

from ..furniture import within
from ..messages.perception import Thing
from ..vision.naming import matching, name_of
from .situation import Ask, Call, Look, Meaning, Refuse, Situation
from .wording import NUMBER, listing, value_of, words_of

MAX_NAME_WORDS = 8
PRONOUN = r"(?:it|that|this|them|those|these)(?: one| thing)?"

_WHICH_THING = "Which thing do you mean? Name it, such as 'the red cube'."
_POINT = re.compile(
    rf"(?:the )?(?:point |position |coordinates? |location )?(?:x (?:equals )?)?({NUMBER})(?: m)? "
    r"(?:, |and )?"
    rf"(?:y (?:equals )?)?({NUMBER})(?: m)?"
    rf"(?: (?:, )?(?:(?:z |yaw )?({NUMBER})|(?:facing|heading) ({NUMBER}) degrees))?"
)
_ARTICLE = re.compile(r"^(?:the|a|an|my|your|our|that|this) ")
# Words that describe where or which. A model can work these out, so they are no unknown names.
_DESCRIPTIONS = """the a an of 's to in on at by from and , near nearest next beside behind between front
    back left right rid up down out off over into onto then further farther across along toward towards
    far farthest furthest close closer closest middle centre center corner side end edge wall door doorway
    entrance north south east west northeast northwest southeast southwest northern southern eastern western
    top bottom upper lower inside outside opposite other another room rooms area part half halfway way spot
    big bigger biggest large larger largest small smaller smallest little tall tallest short shortest leftmost
    rightmost each every all both any some everything anything same similar colour color free empty open under
    above table slowly you is m cm meter meters metre metres centimeters centimetres away first last"""
_DESCRIBING = frozenset(_DESCRIPTIONS.split())
_DEFINING = re.compile(r"\b(?:where|which|that (?:is|has|you|i)|with|somewhere|whatever|used for)\b")
_COLOURS = "red orange yellow green cyan blue purple pink brown black grey gray white violet"
_SHAPES = frozenset(f"{_COLOURS} cube block box cylinder tray mat object thing item one".split())
_SYNONYMS = {
    **dict.fromkeys(("brick", "dice", "die", "square"), "cube"),
    **dict.fromkeys(("tube", "peg"), "cylinder"),
    **dict.fromkeys(("crimson", "scarlet"), "red"),
    **dict.fromkeys(("teal", "turquoise"), "cyan"),
    **dict.fromkeys(("coloured", "colored", "something", "piece"), "thing"),
    **{"navy": "blue", "pad": "mat"},
}


class NoPlan(Exception):
    """Ends the reading of a step. With no meaning, the step is left to a model."""

    def __init__(self, meaning: Meaning | None = None) -> None:
        self.meaning = meaning


def ask(text: str) -> NoReturn:
    raise NoPlan(Ask(text))


def refuse(text: str) -> NoReturn:
    raise NoPlan(Refuse(text))


def key_of(said: str) -> str:
    """The same for "living room", "living_room" and "livingroom", and for "bay one" and "bay 1"."""
    return "".join("1" if word == "one" else word for word in said.replace("_", " ").split())


@lru_cache(maxsize=16)
def index_of(names: tuple[str, ...]) -> dict[str, str]:
    spoken = {name: words_of(name).replace(",", "") for name in names}
    bare = {key_of(_ARTICLE.sub("", said)): name for name, said in spoken.items()}
    return bare | {key_of(said): name for name, said in spoken.items()}


def point_of(phrase: str) -> list[float] | None:
    if not (match := _POINT.fullmatch(phrase)):
        return None
    *numbers, degrees = match.groups()
    point = [value_of(number) for number in numbers if number]
    return [*point, math.radians(value_of(degrees))] if degrees else point


def bare(phrase: str) -> str:
    return _ARTICLE.sub("", phrase).replace("_", " ").replace(" 's", "'s")


def kind_of(phrase: str) -> str:
    """A thing's words, with synonyms replaced by those that the detector uses."""
    words = " ".join(_SYNONYMS.get(word, word) for word in bare(phrase).split())
    return words.replace(" box", " block")  # "the box" alone is more likely a container


def things_called(phrase: str, things: Iterable[Thing]) -> list[Thing]:
    there = tuple(thing for thing in things if thing.state != "missing")
    return matching(there, bare(phrase)) or matching(there, kind_of(phrase))


class Reading:
    """One utterance's steps so far, and what they will have changed."""

    def __init__(self, situation: Situation) -> None:
        self.situation, landmarks = situation, situation.landmarks
        self.places = dict(index_of((*landmarks.rooms, *landmarks.places)))
        self.own, self.taught = index_of(tuple(situation.own)), index_of(tuple(situation.taught))
        self.calls: list[Call] = []
        self.held: str | int | None = situation.held
        self.it: str | None = None  # the phrase for the last thing named
        self.drove = False  # so the things in view now say nothing about later steps
        self.unseen: list[str] = []  # things to look for before any step moves

    def offers(self, skill: str) -> bool:
        return skill in self.situation.skills

    def need(self, skill: str, hardware: str) -> None:
        if not self.offers(skill):
            refuse(f"That needs {hardware}, which this robot does not have.")

    def add(self, skill: str, hardware: str, **arguments: object) -> None:
        self.need(skill, hardware)
        self.calls.append(Call(skill, {name: v for name, v in arguments.items() if v is not None}))

    def joined(self, said: str) -> str:
        """With each known name as one word, so that an "and" or a "stop" in it is no part of the grammar."""
        words, out, start = said.split(), [], 0
        keys = ["1" if word == "one" else word for word in words]
        while start < len(words):
            end, key = start + 1, keys[start]
            for last in range(start + 1, min(start + MAX_NAME_WORDS, len(words))):
                key += keys[last]
                if key in self.places or key in self.own or key in self.taught:
                    end = end if key.isdigit() else last + 1
            out.append("_".join(words[start:end]))
            start = end
        return " ".join(out)

    def known_place(self, phrase: str) -> str | None:
        return self.places.get(key_of(phrase)) or self.places.get(key_of(_ARTICLE.sub("", phrase)))

    def place(self, phrase: str) -> str | list[float]:
        if found := point_of(phrase) or self.known_place(phrase):
            return found
        inner, _, outer = phrase.removesuffix(" area").removesuffix(" room").partition(" in ")
        if (found := self.known_place(inner)) and (not outer or self.lies_in(found, outer)):
            return found
        if re.fullmatch(rf"{PRONOUN}(?: room| place)?|(?:over )?t?here|me|us", phrase):
            ask("Where to? Name a room or a place.")
        strange = [word for word in _content(phrase) if not self.known_place(word)]
        if _DEFINING.search(phrase) or not (strange or _is_a_name(phrase)):
            raise NoPlan
        ask(self.unknown_place(bare(phrase)))

    def lies_in(self, place: str, phrase: str) -> bool:
        landmarks = self.situation.landmarks
        point, room = landmarks.places.get(place), landmarks.rooms.get(self.known_place(phrase) or "")
        return bool(point and room and within(np.array(room.outline), point))

    def unknown_place(self, name: str) -> str:
        names = list(dict.fromkeys(self.places.values()))
        # Comparing with each of a thousand names would take many milliseconds.
        alike = names if len(names) < 20 else [n for n in names if n[:1].casefold() == name[:1]][:20]
        near = [n for n in names if name in n.casefold()] or get_close_matches(name[:40], alike, cutoff=0.7)
        offer = f"Did you mean {listing(near, 'or')}?" if near else f"I know {listing(names) or 'none yet'}."
        return f"I know no place called {name!r}. {offer}"

    def thing(self, phrase: str, *, anywhere: bool = False) -> str | int:
        """Words or an id for the one thing that is meant. `anywhere`: it need not be in view yet."""
        if re.fullmatch(PRONOUN, phrase):
            ask(_WHICH_THING)
        if re.search(r"[^\w ',#.-]", phrase):  # matching would pass over it
            ask(f"I can't read {phrase!r}.")
        situation = self.situation
        if situation.detector is None:
            raise NoPlan
        if number := re.fullmatch(r"(?:the )?(?:(?:thing|object|item|number|id|#) )+(\d{1,9})", phrase):
            phrase = f"#{number[1]}"
        words = bare(phrase).split()
        described = _DEFINING.search(phrase) or any(w in _DESCRIBING or _is_plural(w) for w in words)
        if anywhere or self.drove or (self.offers("fetch") and not situation.things):
            return self._out_of_view(phrase, bool(described))
        found = things_called(phrase, situation.things)
        if not situation.looked and (len(found) != 1 or situation.doing):
            self.unseen += [bare(phrase)] if not number and len(phrase) < 100 else [""]
            return bare(phrase)
        if len(found) == 1:
            name = name_of(found[0])
            return name if len(matching(situation.things, name)) == 1 else found[0].id
        if found:
            options = listing((f"the {name_of(thing)} (#{thing.id})" for thing in found), "or")
            ask(f"Which one: {options}?")
        if described and (_DEFINING.search(phrase) or all(map(self._is_seen, _noun_phrases(phrase)))):
            raise NoPlan
        ask(f"I see no {bare(phrase)}. {self.in_view()}")

    def can_name(self, phrase: str) -> bool:
        """Whether the detector could ever call a thing so."""
        words = kind_of(phrase).split()
        if self.situation.detector != "shapes":
            return self.situation.detector is not None and len(words) < 5
        return all(word.removesuffix("s") in _SHAPES for word in words)

    def in_view(self) -> str:
        names = [name_of(thing) for thing in self.situation.things if thing.state in ("seen", "hidden")]
        return f"I see {listing(f'the {name}' for name in names) or 'nothing on the table'}."

    def look(self) -> Look:
        return Look(", ".join(filter(None, dict.fromkeys(self.unseen))))

    def _out_of_view(self, phrase: str, described: bool) -> str:
        shapes = self.situation.detector == "shapes"
        if not self.can_name(" ".join(_content(phrase))):
            ask(
                f"I can't recognise {bare(phrase)!r}. I know cubes, blocks, cylinders, trays and mats, "
                "by colour."
            )
        if kind_of(phrase) in ("thing", "object", "item", "one"):
            ask(_WHICH_THING)
        if described or len(phrase.split()) > 4:
            raise NoPlan
        return kind_of(phrase) if shapes else bare(phrase)

    def _is_seen(self, words: list[str]) -> bool:
        singular = " ".join(word[:-1] if _is_plural(word) else word for word in words)
        return bool(things_called(singular, self.situation.things))


Step = Callable[[Reading, re.Match[str]], None]


class Steps(list[tuple[re.Pattern[str], Step]]):
    """Ways to say a step, in the order in which they are tried. Each pattern must match a whole clause."""

    def __call__(self, *patterns: str) -> Callable[[Step], Step]:
        def register(step: Step) -> Step:
            self.extend((re.compile(pattern), step) for pattern in patterns)
            return step

        return register


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith("ss")


def _is_a_name(phrase: str) -> bool:
    """A door or a table alone is a name, though "the kitchen's door" describes a point."""
    return bool(re.fullmatch(r"outside|(?:door|table|entrance|room|area|spot)(?: \d+)?|\d+", bare(phrase)))


def _content(phrase: str) -> list[str]:
    return [word for words in _noun_phrases(phrase) for word in words]


def _noun_phrases(phrase: str) -> list[list[str]]:
    marked = " ".join("|" if w in _DESCRIBING or re.fullmatch(NUMBER, w) else w for w in phrase.split())
    return [words for part in marked.split("|") if (words := part.split())]
