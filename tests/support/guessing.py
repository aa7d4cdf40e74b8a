"""A subject for the learning loop that needs no simulator: a version is a level, and a case a difficulty."""

from zenrig.tools.learning.subject import Result, Revision, Subject

SIZES = {"practice": 4, "recheck": 6, "final": 10}


class Guessing(Subject):
    """Version "7" passes 70% of the cases. "9 2" passes 90% in practice, and 20% of all others.

    With no `levels`, the model of the role "writer" gives them.
    """

    def __init__(self, run, *levels):
        self.run, self.levels, self.tried, self.shown = run, levels, [], []

    def first(self):
        return self._revision(0)

    def cases(self, purpose, round):
        return [f"{purpose} {round} {number}" for number in range(SIZES[purpose])]

    def evaluate(self, attempts):
        for attempt in attempts:
            self.tried.append((attempt.texts["level.txt"], attempt.case))
            yield self.judge(attempt)

    def judge(self, attempt):
        levels = attempt.texts["level.txt"].split()
        level = int(levels[0 if attempt.purpose == "practice" else -1])
        passed = (int(attempt.case.split()[-1]) + 1) / SIZES[attempt.purpose] <= level / 10
        return Result(case=attempt.case, passed=passed, reason="" if passed else "too hard")

    def revise(self, best, history):
        self.shown.append((best, history))
        return self._revision(len(history))

    def _revision(self, number):
        if self.levels and number >= len(self.levels):
            return None
        text = self.levels[number] if self.levels else self.run.ask("writer", "Guess.", ["A level?"]).text
        return Revision(texts={"level.txt": text}, invalid="" if text[0].isdigit() else "it is no number")
