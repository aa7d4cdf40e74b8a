"""The `chat_apps` section of `agent.yaml`: which apps an agent is on, and who may write to it there."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from ..config import Config
from ..secrets import Secret

MAX_PEOPLE = 50


def _number(text: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]{0,19}", text):
        raise ValueError("expected an id made of digits; a name can change hands, so it won't do")
    return text


def _phone(text: str) -> str:
    """Without the plus sign, a national number would pass for a stranger's in another country."""
    if not (number := re.fullmatch(r"\+([1-9][0-9]{6,14})", re.sub(r"[ .-]|\((?=[1-9])|\)", "", text))):
        raise ValueError("expected a phone number with + and its country code, as in +44 7700 900123")
    return number[1]


Number = Annotated[str, AfterValidator(_number)]
Phone = Annotated[str, AfterValidator(_phone)]


def thread_of(app: str, person: str) -> str:
    return f"{app} {person}"


class AppSpec(Config):
    token: Secret
    allow: tuple[Number, ...] = Field((), max_length=MAX_PEOPLE)
    notify: tuple[Number, ...] | None = None  # who gets what the agent sends unasked; by default, `allow`

    @model_validator(mode="after")
    def _notifies_only_the_allowed(self) -> Self:
        for person in set(self.notify or ()) - set(self.allow):
            raise ValueError(f"{person} is in `notify` but not in `allow`")
        return self


class TelegramSpec(AppSpec):
    token: Secret = "TELEGRAM_TOKEN"


class DiscordSpec(AppSpec):
    token: Secret = "DISCORD_TOKEN"


class WhatsAppSpec(AppSpec):
    token: Secret = "WHATSAPP_TOKEN"
    allow: tuple[Phone, ...] = Field((), max_length=MAX_PEOPLE)
    notify: tuple[Phone, ...] | None = None
    phone_id: Number
    app_secret: Secret = "WHATSAPP_APP_SECRET"
    verify_token: Secret = "WHATSAPP_VERIFY_TOKEN"
    port: int = Field(8471, ge=1, le=65535)
    template: str | None = Field(None, pattern=r"^[a-z0-9_]{1,512}$")
    template_language: str = Field("en_US", pattern=r"^[a-z]{2,3}(_[A-Z]{2,3})?$")


class ChatAppsSpec(Config):
    telegram: TelegramSpec | None = None
    discord: DiscordSpec | None = None
    whatsapp: WhatsAppSpec | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        """An `allow:` with nothing after it allows nobody, and a single id needs no brackets."""

        def filled(app: Any) -> Any:
            if not isinstance(app, dict):
                return app or {}
            lists = {key: app[key] or [] for key in ("allow", "notify") if key in app}
            return app | {key: [ids] if isinstance(ids, str) else ids for key, ids in lists.items()}

        return {name: filled(app) for name, app in data.items()} if isinstance(data, dict) else data or {}

    @property
    def apps(self) -> dict[str, AppSpec]:
        return {name: spec for name, spec in self if spec is not None}
