"""What a model gets at a table with no detector: pictures under a grid, and tools that take centimetres."""

import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ..agent import second_look
from ..agent.aids import Aid
from ..agent.prompt import Image, Part
from ..agent.replies import Unusable
from ..agent.second_look import Centimetres, Degrees
from ..agent.situation import Call, Situation
from ..agent.task import Exhausted, Task
from ..agent.tools import ENDINGS, Tool
from ..errors import GoalFailed, GoalInterrupted
from ..geometry import Point2
from ..messages import topics
from ..messages.perception import Word
from ..messages.pictures import Aim, Jaws, PutAt, Seize, ShowTable, Sight, TablePicture, Withdraw
from ..vision.centimetres import to_centimetres, to_metres
from ..vision.showing import within_reach
from .registry import Operator, Skill
from .schema import strict_schema
from .snapshots import snapshot
from .toolbox import as_tool

GRID_TOOLS = ("pick_at", "put_at", "clear_view")
BY_NAME = ("pick", "place", "push", "locate", "observe")
WRIST_PX, WRIST_BYTES = 448, 30_000

TIDYING = """\
To tidy up or to group things is to put those that look alike side by side, about 6 cm apart, and away from \
the other groups. Move as few as you can."""
BLIND = "Nothing on the table can be found: there is no detector, and you are sent no pictures."
CAPTION = """\
The table from above, under a grid in centimetres: x to the right, y up. The darker part is out of reach. \
pick_at and put_at take centimetres, read off this grid. If the arm hides what you need, call clear_view."""


class TableAid(Aid):
    """For any arm that picks."""

    async def parts(self, situation: Situation) -> list[Part]:
        return [TIDYING]


class GridAid(TableAid):
    def __init__(self, node: Operator) -> None:
        self._node, cameras = node, node.robot.cameras
        self._wrist = next((name for name, spec in cameras.items() if spec.on == "tool"), None)
        self._fixed = next((name for name, spec in cameras.items() if spec.on == "base"), None)
        self._shown: TablePicture | None = None  # what the model reads its points off

    async def parts(self, situation: Situation) -> list[Part]:
        if not self._node.robot.agent.sees:
            return [BLIND]
        try:
            shown = self._shown = await self._show(self._fixed or self._wrist)
        except GoalFailed as failure:
            self._shown = None
            return [f"There is no picture of the table: {failure}."]
        parts: list[Part] = [*await super().parts(situation), CAPTION, Image(shown.jpeg.tobytes())]
        if self._fixed and self._wrist:
            try:
                shot = await snapshot(self._node, self._wrist, WRIST_PX, WRIST_BYTES)
                parts += ["The view from the wrist:", Image(shot.jpeg.tobytes())]
            except GoalFailed as failure:
                parts.append(f"There is no view from the wrist: {failure}.")
        return parts

    def tools(self, tools: dict[str, Tool]) -> dict[str, Tool]:
        kept = {name: tool for name, tool in tools.items() if name not in BY_NAME}
        if "pick" not in tools or not self._node.robot.agent.sees:
            return kept
        return kept | {name: self._tool(getattr(self, name)) for name in GRID_TOOLS}

    async def pick_at(
        self,
        task: Task,
        thing: Word,
        x_cm: Centimetres,
        y_cm: Centimetres,
        angle_deg: Degrees,
        width_cm: Annotated[float, Field(gt=0, le=50)],
    ) -> str:
        """Take hold of a thing in the picture, and lift it.

        Args:
            thing: A few words for it, such as "red cube".
            x_cm: Of the middle of its top.
            y_cm: The same, along y.
            angle_deg: The line along which the fingers close, square to two sides: 0 is along x, 90 along y.
            width_cm: Its size along that line.
        """
        node, (at_m, sight) = self._node, self._read(x_cm, y_cm)
        checks = node.robot.agent.second_look
        aim = Aim(
            at_m=at_m,
            sight=sight,
            yaw_rad=math.radians(angle_deg),
            width_m=max(to_metres(width_cm), 0.001),
            hover=bool(checks and self._wrist),
            origin=node.origin,
        )
        with self._explaining(at_m):
            jaws = await node.call(topics.AIM, aim, node.progress)
        if checks:
            try:
                await self._confirm(task, thing, aim, jaws)
            except GoalInterrupted:
                raise
            except (GoalFailed, Exhausted):
                if aim.hover:
                    await self.clear_view(task)
                raise
        await task.gate()
        seized = await node.call(topics.SEIZE, Seize(origin=node.origin), node.progress)
        return f"The gripper holds something {to_centimetres(seized.width_m):g} cm wide."

    async def put_at(self, task: Task, x_cm: Centimetres, y_cm: Centimetres, on_top: bool = False) -> str:
        """Put down what is held at a point of the picture.

        Args:
            x_cm: Where its middle is to be.
            y_cm: The same, along y.
            on_top: True to stack it on the thing that is there. False for the table, a mat or a tray.
        """
        node, (at_m, sight) = self._node, self._read(x_cm, y_cm)
        put = PutAt(at_m=at_m, sight=sight, on_top=on_top, origin=node.origin)
        with self._explaining(at_m):
            await node.call(topics.PUT_AT, put, node.progress)
        return "It was let go. Check in the picture where it stands."

    async def clear_view(self, task: Task) -> None:
        """Move the arm out of the camera's way."""
        await task.gate()
        await self._node.call(topics.WITHDRAW, Withdraw(origin=self._node.origin), self._node.progress)

    async def _confirm(self, task: Task, thing: str, aim: Aim, jaws: Jaws) -> None:
        """Return only once the model is sure that the jaws are aligned."""
        node, first_m, reason = self._node, jaws.centre_m[:2], ""
        for look in range(1, second_look.MAX_LOOKS + 1):
            try:
                close_up = await self._show(self._wrist if aim.hover else self._fixed, jaws)
            except GoalFailed as failure:
                if not (aim.hover and self._fixed):
                    raise GoalFailed(f"the jaws stayed open, since {failure}") from None
                aim, reason = aim.model_copy(update={"hover": False}), str(failure)
                await self.clear_view(task)
                jaws = await node.call(topics.AIM, aim, node.progress)
                continue
            parts = [second_look.question(thing, jaws), Image(close_up.jpeg.tobytes())]
            try:
                answer = await task.consult(parts, [_judge()], second_look.INSTRUCTIONS)
            except Unusable:
                answer = None
            doubt = second_look.doubt(answer, jaws, first_m, task.spec.min_confidence)
            state, reason = ("failed", doubt.reason) if doubt else ("done", "aligned")
            task.record("model", Call(second_look.TOOL, answer.arguments if answer else {}))
            task.settle(state, reason, for_model=False)
            if not doubt:
                return
            if doubt.at_m and look < second_look.MAX_LOOKS:
                # How the arm may travel is for the overview to say: a close-up's depth covers too little.
                sight = close_up.sight.model_copy(update={"has_depth": aim.sight.has_depth})
                changes = {"at_m": doubt.at_m, "yaw_rad": doubt.yaw_rad, "sight": sight, "corrects": True}
                aim = aim.model_copy(update=changes)
                jaws = await node.call(topics.AIM, aim, node.progress)
        raise GoalFailed(f"the jaws stayed open after {second_look.MAX_LOOKS} looks; at the last, {reason}")

    async def _show(self, camera: str | None, jaws: Jaws | None = None) -> TablePicture:
        return await self._node.call(topics.SHOW_TABLE, ShowTable(camera=camera or "", jaws=jaws))

    def _read(self, x_cm: float, y_cm: float) -> tuple[Point2, Sight]:
        if not (shown := self._shown):
            raise GoalFailed("there is no picture to read a point off")
        at_m = to_metres(x_cm), to_metres(y_cm)
        if not all(low <= at <= high for low, at, high in zip(shown.low_m, at_m, shown.high_m, strict=True)):
            x0, y0, x1, y1 = map(to_centimetres, (*shown.low_m, *shown.high_m))
            span = f"x {x0:g} to {x1:g}, y {y0:g} to {y1:g} cm"
            raise GoalFailed(f"x {x_cm:g}, y {y_cm:g} is off the table, whose grid spans {span}")
        return at_m, shown.sight

    @contextmanager
    def _explaining(self, at_m: Point2) -> Iterator[None]:
        """A tilted hand gets beyond the marked area, so the planner is asked first."""
        try:
            yield
        except GoalFailed as failure:
            if (
                isinstance(failure, GoalInterrupted)
                or within_reach(self._node.arm_model, np.array([at_m]))[0]
            ):
                raise
            raise GoalFailed(f"that is out of reach, in the darker part of the picture; {failure}") from None

    def _tool(self, method: Callable[..., Awaitable[Any]]) -> Tool:
        """Declared and checked as a skill is, with the task where a skill has its operator."""
        declared = Skill(method, moves=False)  # the task claims the arm itself
        bind: Callable[[dict[str, Any]], Any] = declared.bind_json
        return replace(as_tool(declared, self._node), bind=bind, moves=True, reads=False)


def _judge() -> Tool:
    """Its answer is read, and never run."""
    schema = strict_schema(second_look.Judgement, second_look.FIELDS)
    return Tool(
        second_look.TOOL, "Say whether the fingers may close.", schema, False, ENDINGS["give_up"].bind
    )
