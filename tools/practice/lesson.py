"""What a practice run is asked to do. The run stores it, so a resumed one is judged as it was before."""

from pathlib import Path
from typing import Self

from ...core.agent.settings import AgentSpec
from ...core.config import Config, Document
from ...core.errors import ConfigError
from ...core.files import write_atomically
from ...core.messages.learned import MAX_SENTENCE
from ...core.programs.program import Program
from ...hal.sandbox import check_program
from ..learning.run import Run
from .coaching import Coaching
from .episodes import Episodes, Layouts
from .proposal import propose_task
from .search import Search, searchable
from .sentence import Unread, read_sentence
from .stage import Stage, usual_stage
from .task import Author, Task, task_from_scenario

TASK_FILE = "task.yaml"  # a copy for people, and for --scenario


class Lesson(Config):
    sentence: str
    scenario: str = ""  # the task's text; there is none until a model has proposed it
    author: Author = "model"
    robot: str = ""  # that the model proposes it for
    layouts: Layouts = Layouts()
    source: str | None = None  # of the program to start from
    search: bool = False

    @classmethod
    def of(cls, run: Run) -> Self:
        return Document(run.folder.path, run.settings).validate(cls)

    def task(self, run: Run) -> Task:
        if self.scenario:
            task = Task(self.sentence, self.scenario, self.author)
        else:
            task = propose_task(self.sentence, Stage.of(self.robot), run)
            run.remember("scenario", task.text)
        if not (copy := run.folder.path / TASK_FILE).exists():
            write_atomically(copy, task.text.encode())
        return task

    def subject(self, task: Task, run: Run) -> Episodes:
        if self.search and self.source is not None:
            return Search(task, run, self.layouts, self.source)
        return Coaching(task, run, self.layouts, self.source)


def plan_lesson(
    sentence: str,
    scenario: str | None,
    robot: str | None,
    program: Path | None,
    layouts: Layouts,
    search: bool,
) -> tuple[Lesson, Task | Unread, AgentSpec]:
    """With it come the task, or why a model must propose one, and the robot's own model."""
    sentence = " ".join(sentence.split())
    if not (sentence or scenario):
        raise ConfigError('say what to practise, such as "lift the red cube", or give --scenario or --resume')
    if len(sentence) > MAX_SENTENCE or not sentence.isprintable():
        raise ConfigError(f"the sentence must be plain text of at most {MAX_SENTENCE} characters")
    given = Program.read(program) if program else None
    if given and search:
        searchable(given)
    lesson = Lesson(sentence=sentence, layouts=layouts, source=given and given.source, search=search)
    if scenario:
        task = task_from_scenario(scenario, robot, sentence)
    else:
        stage = Stage.of(robot) if robot else usual_stage(sentence)
        try:
            task = stage.task(sentence, read_sentence(sentence, stage), "grammar")
        except Unread as unread:
            if given:
                check_program(given, stage.offer)
            return lesson.model_copy(update={"robot": stage.robot}), unread, stage.agent
    if given:
        check_program(given, task.offer)
    known = {"sentence": task.sentence, "scenario": task.text, "author": task.author}
    return lesson.model_copy(update=known), task, task.scenario.stack.setup.robot.agent
