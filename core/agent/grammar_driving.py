"""Orders that move a base, and short moves of an arm."""

import math
import re

from .grammar_names import NoPlan, Reading, Steps, ask, bare, key_of, point_of, refuse
from .rounds import whole_round
from .wording import NUMBER, listing, value_of

BASE, ARM = "a wheeled base", "an arm"
MAPPED = "a wheeled base with a map"
MAX_MOVE_M = 5.0
DOCK_WITHIN_M = 2.0  # from the place of that name to its tag

GO = (
    r"(?:go|drive|head|move|navigate|travel|proceed|return|come|get|walk|roll|run|hurry|scoot|pop|zip|report"
    r"|continue|(?:make|find) your way|(?:take|get|move|bring) yourself|(?:take|lead|guide) (?:me|us))"
    r"(?: (?:on|back|over|along|straight|right|directly|down|up|off|out|across|all the way))*"
)
HAND = r"(?:(?:the |your )?(?:arm|hand|gripper|wrist|tool|claw) )"

_METRES = {"m": 1.0, "meter": 1.0, "metre": 1.0, "foot": 0.3048, "feet": 0.3048, "ft": 0.3048} | {
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 0.01),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 0.001),
    **dict.fromkeys(("inch", "inche"), 0.0254),
}
_RADIANS = {"degree": math.pi / 180, "deg": math.pi / 180, "radian": 1.0, "rad": 1.0, "turn": math.tau}
_SECONDS = {"s": 1.0, "sec": 1.0, "second": 1.0, "min": 60.0, "minute": 60.0}
_A_BIT = r"a (?:little|tiny) bit|a bit|a little|a touch|slightly"
_ABOUT = r"(?:by |for )?(?:about |around |roughly |exactly |another )?"
_LENGTH = rf"{_ABOUT}(?P<amount>{NUMBER})(?: (?P<unit>{'|'.join(_METRES)})s?)?"
_ANGLE = rf"{_ABOUT}(?P<amount>{NUMBER})(?: (?P<unit>{'|'.join(_RADIANS)})s?)?"
_WAY = (
    r"(?:straight |to the |to your )?"
    r"(?P<way>forward|ahead|straight|backward|back up|back|left|right|upward|up|downward|down)s?"
)
_SIDE = r"(?:to the |to your )?(?P<side>left|right|(?:counter ?|anti ?)?clockwise)"
_SHIFT = rf"(?:go|drive|move|roll|come|head|scoot|inch|creep|step|shift|nudge) {HAND}?"
_SHIFT_VERBS = {"back": "back", "reverse": "back", "raise": "up", "lift": "up", "lower": "down"}
_TURN = rf"(?:turn|rotate|spin|pivot|twist) (?P<hand>{HAND})?"
_AXES = {"f": (1, 0, 0), "a": (1, 0, 0), "s": (1, 0, 0), "b": (-1, 0, 0), "l": (0, 1, 0), "r": (0, -1, 0)} | {
    "u": (0, 0, 1),
    "d": (0, 0, -1),
}
_LAPS = rf"(?:(?:for )?(?P<laps>{NUMBER}) (?:times?|laps?|rounds?)|(?P<word>once|twice))"
_NEXT_PLACE = re.compile(r" (?:(?:,|and|then|next|finally|after that|followed by) )+(?:back |on )?(?:to )?")

steps = Steps()


@steps(
    rf"(?:{GO} |send )?{HAND}?(?:back )?(?:to )?(?:the |your )?(?:home|(?:home|rest) (?:position|pose"
    r"|posture))"
)
@steps(r"(?:home|park|stow|retract|tuck|fold|rest) (?:the |your )?arm(?: away| in)?")
def _home(reading: Reading, match: re.Match[str]) -> None:
    posture = re.search(r"\b(?:arm|hand|gripper|pose|posture)\b", match[0])
    place = reading.known_place("home") or _charger(reading)
    if reading.offers("go_to") and not posture and (place or not reading.offers("home")):
        _visit(reading, place or reading.place("home"))
    else:
        reading.add("home", ARM)


@steps(r"(?:(?:come|go|drive|head) back|return)(?: here| to me| to where you (?:started|were|are))?")
def _come_back(reading: Reading, _match: re.Match[str]) -> None:
    if not reading.offers("drive_by"):
        return reading.add("home", ARM)
    if not (reading.drove and (start := reading.situation.pose)):
        ask("Back to where? Name a place, or say how far, such as 'back up 30 cm'.")
    _visit(reading, [round(value, 3) for value in start])


@steps(
    rf"(?P<verb>drive|go) (?=\S+ \S){_LENGTH}(?P<bit>)",
    rf"(?:{_SHIFT})?{_WAY}(?: {_LENGTH}| (?P<bit>{_A_BIT}))?",
    rf"{_SHIFT}(?:{_LENGTH}|(?P<bit>{_A_BIT})) {_WAY}",
    rf"(?P<verb>reverse|advance|back off|back away|raise|lift|lower)(?: {HAND[:-2]}))?(?: up| down)?"
    rf"(?: {_LENGTH}| (?P<bit>{_A_BIT}))?",
)
def _shift(reading: Reading, match: re.Match[str]) -> None:
    parts = match.groupdict()
    way = parts.get("way") or _SHIFT_VERBS.get(parts["verb"].split()[0], "forward")
    axis = _AXES[way[0]]
    on_base = reading.offers("drive_by") and not axis[2] and not re.search(HAND, f"{match[0]} ")
    reading.need(*(("drive_by", BASE) if on_base else ("move_by", ARM)))
    if on_base and axis[1]:
        ask(f"I can't drive sideways. Say 'turn {way}', and then how far to go.")
    if not (parts["bit"] or parts["unit"]):
        ask(f"How far? Say it with a unit, such as 'move {way} {30 if on_base else 3} cm'.")
    length_m = (0.2 if on_base else 0.02) if parts["bit"] else _amount(match, _METRES)
    if not 0 < length_m <= MAX_MOVE_M:
        refuse(f"A short move is above 0 and at most {MAX_MOVE_M:g} m. To go further, name a place.")
    if on_base:
        reading.add("drive_by", BASE, distance_m=axis[0] * length_m)
        reading.drove = True
    else:
        reading.add("move_by", ARM, offset_m=[part * length_m for part in axis])


@steps(
    rf"{_TURN}(?:a?round )?{_SIDE}(?: {_ANGLE}| (?P<bit>{_A_BIT}))?",
    rf"{_TURN}(?:a?round )?(?:{_ANGLE}|(?P<bit>{_A_BIT}))(?: {_SIDE})?",
    rf"{_TURN}(?P<about>a?round|about)",
    rf"(?:make|take|do) a {_SIDE} turn",
    rf"(?:make|do) (?:a )?{_ANGLE}(?: {_SIDE})?",
)
def _turn(reading: Reading, match: re.Match[str]) -> None:
    parts = match.groupdict()
    on_base = not parts.get("hand")
    reading.need(*(("turn_by", BASE) if on_base else ("turn", ARM)))
    angle_rad = math.pi if parts.get("about") else math.radians(15 if parts.get("bit") else 90)
    if parts.get("amount"):
        angle_rad = _amount(match, _RADIANS, "degree")
    if not (parts.get("side") or math.isclose(angle_rad / math.pi, round(angle_rad / math.pi), abs_tol=1e-4)):
        ask("Which way: left or right?")
    most_rad = math.tau if on_base else 3.1
    if not 0 < angle_rad <= most_rad + 1e-6:
        refuse(f"A turn is above 0 and at most {int(math.degrees(most_rad))} degrees.")
    leftward_rad = angle_rad * (-1 if parts.get("side") in ("right", "clockwise") else 1)
    if on_base:
        reading.add("turn_by", BASE, angle_rad=leftward_rad)
        reading.drove = True
    else:
        reading.add("turn", ARM, angle_rad=-leftward_rad)


@steps(
    rf"(?:wait|stay)(?: here| there)? {_ABOUT}(?P<amount>{NUMBER}) "
    rf"(?P<unit>{'|'.join(_SECONDS)})s?(?: there)?"
)
def _wait(reading: Reading, match: re.Match[str]) -> None:
    if not 0 <= (duration_s := _amount(match, _SECONDS)) <= 3600:
        refuse("I can wait for up to an hour.")
    reading.add("wait", "the skill `wait`", duration_s=duration_s)


@steps(r"(?:stop|wait|stay|park)(?: there)?")
def _stay(reading: Reading, _match: re.Match[str]) -> None:
    """After a drive it stands still anyway."""
    if not reading.calls:
        ask("Where? Name a room or a place.")


@steps(
    rf"(?:dock|{GO} to (?=(?:the )?(?:april ?)?tag))(?: yourself)?(?: at| with| to| on)? ?(?:the )?"
    rf"(?:(?:april ?)?tag |marker )?(?:number |# )?(?P<tag>\d{{1,9}}|one)",
    r"(?:dock|charge|recharge)(?: yourself| up| your batter(?:y|ies))?(?: (?:at|with|on|in) (?P<at>.+))?",
)
def _dock(reading: Reading, match: re.Match[str]) -> None:
    reading.need("dock", "a wheeled base with a camera")
    landmarks, parts = reading.situation.landmarks, match.groupdict()
    tags = [tag.id for tag in landmarks.tags]
    if parts.get("tag"):
        chosen = [number for number in [int(value_of(parts["tag"]))] if number in tags]
    else:
        at = reading.place(parts["at"]) if parts["at"] else _charger(reading)
        spot = landmarks.places.get(at) if isinstance(at, str) else at
        gaps = sorted((math.dist(tag.pose[:2], spot[:2]), tag.id) for tag in landmarks.tags) if spot else []
        chosen = [tag for gap_m, tag in gaps if gap_m <= DOCK_WITHIN_M] or (
            tags * (len(tags) == 1 and not at)
        )
    if not chosen:
        ask(f"At which tag? The map has {listing(map(str, tags)) or 'none'}. Say 'dock at tag N'.")
    reading.add("dock", BASE, tag=chosen[0])
    reading.drove = True


@steps(
    r"(?:patrol|start patrolling|loop|go back and forth)(?: between| a?round| through)? "
    rf"(?P<places>.+?)(?: (?:, )?{_LAPS})?",
    rf"do {_LAPS} (?:of|a?round|between) (?P<places>.+)",
    r"patrol",
)
def _patrol(reading: Reading, match: re.Match[str]) -> None:
    reading.need("patrol", MAPPED)
    parts = match.groupdict()
    places = parts.get("places", "")
    waypoints = whole_round(places, reading.situation.landmarks) or _places(reading, places)
    if len(waypoints) < 2:
        ask("A patrol needs two places or more, such as 'patrol the kitchen and the hall'.")
    laps = value_of(parts["laps"]) if parts["laps"] else {"once": 1, "twice": 2}.get(parts["word"])
    if laps is not None and (laps < 1 or laps % 1):
        ask("How many laps? Give a whole number.")
    reading.add("patrol", BASE, waypoints=waypoints, laps=laps and int(laps))
    reading.drove = True


@steps(
    r"(?:start )?(?:explor(?:e|ing)|map(?:ping)?(?: out)?|(?:make|build|create) a map(?: of)?)(?: a?round)?"
    r"(?: (?:the|this|my) (?:whole |entire )?(?:area|place|house|home|flat|apartment|building|floor|warehouse"
    rf"|space|surroundings|environment)| everything| everywhere| here)?(?: within {_LENGTH})?"
)
def _explore(reading: Reading, match: re.Match[str]) -> None:
    within_m = _amount(match, _METRES, "m") if match["amount"] else None
    if within_m is not None and within_m <= 0:
        ask("Within what distance? It must be above 0.")
    reading.add("explore", "a wheeled base that makes its own map", within_m=within_m)
    reading.drove = True


@steps(
    r"(?:call|name|label|mark|remember|save) (?:(?:this|the current|your current|your) "
    r"(?:place|spot|location|position|point)|this|here)(?: as)? (?:, )?(?P<name>[^,]+)",
    r"this (?:place|spot|location) is (?:now )?called (?P<name>[^,]+)",
)
def _name_place(reading: Reading, match: re.Match[str]) -> None:
    name = bare(match["name"])
    if not reading.offers("go_to") and reading.offers("teach"):
        refuse("An arm has no places. `zenrig skill teach NAME` keeps its pose.")
    if len(name.split()) > 4 or not re.fullmatch(r"(?!(?:place|spot|as|it|room)\b)\w[\w' ]{0,60}", name):
        ask("What shall I call it? Say 'call this place NAME', with up to four words.")
    reading.add("name_place", MAPPED, name=reading.places.setdefault(key_of(name), name))


@steps(
    r"(?:start )?(?:weed(?:ing)?|hoe|(?:do|remove|kill|pull|clear|get rid of) the "
    r"weed(?:s|ing)(?: in| from)?)"
    rf"(?: (?:the|this) (?:whole |crop )?(?:row|bed)(?: ahead)?)?(?: (?:the next |the first )?{_LENGTH})?"
    r"(?: of (?:the|this) row)?"
)
def _weed(reading: Reading, match: re.Match[str]) -> None:
    length_m = _amount(match, _METRES, "m") if match["amount"] else None
    if length_m is not None and length_m <= 0:
        ask("How far? It must be above 0.")
    reading.add("weed_row", "a weeding tool", length_m=length_m)


@steps(
    rf"{GO} (?:to )?(?P<last>.+?) (?:via|by way of|through) (?P<places>.+)",
    r"(?:go|drive|head|travel) from (?P<places>.+?) to (?P<last>.+)",
    rf"(?:{GO} {HAND}?(?:to|into|in to|inside|in|towards?|for)|(?:back |over |off )?to|visit|enter"
    r"|park (?:at|in|by)"
    r"|(?:i (?:want|need) you|be|meet me|wait(?: for me)?) (?:in|at)|(?:follow|drive) (?:the "
    r"|a )?route) (?P<places>.+)",
    rf"{GO} (?P<places>(?:over )?t?here|upstairs|downstairs|outside|home (?:,|and|then) .+)",
)
def _go(reading: Reading, match: re.Match[str]) -> None:
    phrase = match["places"]
    if taught := reading.taught.get(key_of(re.sub(r"^the | (?:pose|position)$", "", phrase))):
        return reading.add("replay", ARM, name=taught)
    if not reading.offers("drive_by") and reading.offers("move"):
        if len(point := point_of(phrase) or []) == 3:
            return reading.add("move", ARM, xyz_m=point)
        if re.search(r"\b(?:cube|block|tray|mat|left|right|middle|cent(?:er|re))\b", phrase):
            reading.thing(phrase)
            raise NoPlan
    reading.need("go_to", MAPPED)
    for target in _places(reading, phrase) + _places(reading, match.groupdict().get("last")):
        _visit(reading, target)


@steps(
    rf"(?:(?:{GO}|wait(?: for me)?) (?:near|next to|close to|closer to|beside|behind|by|past|a?round)"
    r"|approach|face) (?P<at>.+)"
)
def _go_near(reading: Reading, match: re.Match[str]) -> None:
    """A model picks the point, but only beside something that is known."""
    (reading.place if reading.offers("go_to") else reading.thing)(match["at"])
    raise NoPlan


def _charger(reading: Reading) -> str:
    usual = map(reading.known_place, ("dock", "charger", "charging station", "docking station"))
    return next(filter(None, usual), "")


def _visit(reading: Reading, target: str | list[float]) -> None:
    if target in [*reading.situation.landmarks.tables] and reading.offers("park"):
        reading.add("park", BASE, table=target)
    else:
        reading.add("go_to", MAPPED, target=target)
    reading.drove = True


def _places(reading: Reading, phrase: str | None) -> list[str | list[float]]:
    if not phrase:
        return []
    if point := point_of(phrase):
        return [point]
    # Points keep their commas, so a list of them is parted by words alone.
    parts = _NEXT_PLACE.split(re.sub(r"(?<=\d) , (?=-?\d)(?!\S+ ,)", " ", phrase))
    return [reading.place(part) for part in parts]


def _amount(match: re.Match[str], units: dict[str, float], usual: str = "") -> float:
    return round(value_of(match["amount"]) * units[match["unit"] or usual], 6)
