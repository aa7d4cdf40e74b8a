"""Asking the model of a role: each request is charged and kept, and none is paid for twice."""

import json
import time
import uuid
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ...core.agent.prompt import Prompt
from ...core.agent.replies import Completion
from ...core.agent.requests import retry_wait_s
from ...core.agent.settings import AgentSpec
from ...core.errors import ZenrigError
from ...hal.model import complete, read_key
from .budget import Budget
from .folder import EXCHANGES
from .picture_tokens import most_picture_tokens
from .record import Exchange, digest
from .stored import read, write

MAX_REPLY_CHARACTERS = 200_000


class ModelFailed(ZenrigError):
    """An endpoint gave no reply, even when asked again."""


class Models:
    def __init__(self, specs: Mapping[str, AgentSpec], budget: Budget, folder: Path) -> None:
        self._specs, self._budget, self._folder = specs, budget, folder / EXCHANGES
        self._asked: Counter[str] = Counter()

    def ask(self, role: str, prompt: Prompt, round: int) -> Completion:
        """The same question, for the same time in its round, has the same file and so the same answer."""
        question = f"{round:03}-{role}-{digest(prompt.request(self._specs[role]))}"
        self._asked[question] += 1
        path = self._folder / f"{question}-{self._asked[question]}.json"
        if path.exists():
            return read(path, Exchange).reply
        attempts = 0
        while (reply := self.complete(role, prompt, round, path)).error:
            attempts += 1
            if reply.remedy == "no_tools" and prompt.tools_field:
                prompt = replace(prompt, tools_in_text=True, tools_field=False)
            elif (wait_s := retry_wait_s(reply, attempts)) is None or wait_s >= self._budget.left_s:
                raise ModelFailed(f"the {role} model failed: {reply.error}")
            else:
                time.sleep(wait_s)
        return reply

    def complete(self, role: str, prompt: Prompt, round: int, answer_path: Path | None = None) -> Completion:
        spec, budget, began_s = self._specs[role], self._budget, time.monotonic()
        read_key(spec)  # a request that lacks it is never sent, so it must not be charged
        worst = _most_tokens(prompt, spec), spec.reply_tokens
        with budget.charge(role, *worst) as charge:
            reply = complete(spec, prompt, lambda: budget.left_s > 0, MAX_REPLY_CHARACTERS)
            exchange = Exchange(
                role=role,
                model=spec.model or "",
                round=round,
                system=prompt.system,
                parts=tuple(part if isinstance(part, str) else "[a picture]" for part in prompt.parts),
                tools=tuple(tool.name for tool in prompt.tools),
                reply=reply,
                waited_s=time.monotonic() - began_s,
            )
            any_path = self._folder / f"{round:03}-{role}-{uuid.uuid4().hex}.json"
            self._folder.mkdir(exist_ok=True)
            path = any_path if reply.error else answer_path or any_path
            write(path, exchange, durable=path == answer_path)
            if reply.remedy != "timeout":  # else the provider may still write, and bill, the whole reply
                charge.used = reply.tokens or ((0, 0) if reply.error else worst)
        if reply.error:
            budget.check_time()
        return reply


def _most_tokens(prompt: Prompt, spec: AgentSpec) -> int:
    """No token of text is shorter than a byte."""
    words = [part for part in prompt.parts if isinstance(part, str)]
    request = json.dumps(replace(prompt, parts=words).request(spec), ensure_ascii=False)
    pictures = [part for part in prompt.parts if spec.sees and not isinstance(part, str)]
    for_pictures = sum(most_picture_tokens(picture, spec.model_name) for picture in pictures)
    return len(request.encode(errors="replace")) + for_pictures
