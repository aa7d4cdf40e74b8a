"""A policy on a server that speaks OpenVLA's /act protocol."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
from pydantic import ValidationError

from ..core.config import first_problem
from ..core.errors import ConfigError, ZenrigError
from ..core.inputs import larger_than
from ..core.policy.act_protocol import MAX_REPLY_BYTES, read_reply, write_request
from ..core.policy.card import Card, Observation

TIMEOUT_S = 30.0  # for a whole request, however the answer trickles in
HEED_S = 0.05


class RemotePolicy:
    """Without a `card`, it asks the server for one. Only `zenrig policy serve` has that.

    A request is given up once it is not `wanted`, or at Ctrl-C, so that it delays no exit.
    """

    def __init__(
        self,
        url: str,
        card: Card | None = None,
        unnorm_key: str | None = None,
        timeout_s: float = TIMEOUT_S,
        wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        self.url, self._unnorm_key, self._timeout_s = _base_of(url), unnorm_key, timeout_s
        self._wanted = wanted
        self.card = card or self._own_card()

    def act(self, observation: Observation) -> np.ndarray:
        status, content = self._ask("/act", write_request(observation, self._unnorm_key))
        if status != 200:
            said = content[:300].decode(errors="replace")
            raise ZenrigError(f"{self.url}/act answered with status {status}: {said!r}")
        try:
            return read_reply(content)
        except ValueError as error:
            raise ZenrigError(f"{self.url}/act: {error}") from None

    def _own_card(self) -> Card:
        status, content = self._ask("/card", None)
        if status != 200:
            raise ConfigError(
                f"{self.url} gives no card (status {status}), as a stock OpenVLA server doesn't; "
                "describe it in a policy file, as docs/policy-node.md shows"
            )
        try:
            return Card.model_validate_json(content)
        except ValidationError as error:
            raise ConfigError(f"{self.url}/card: {first_problem(error)[1]}") from None

    def _ask(self, path: str, body: bytes | None) -> tuple[int, bytes]:
        waiting = True
        with ThreadPoolExecutor(1) as thread:  # the caller's may have an event loop of its own
            try:
                asking = self._while(lambda: waiting and self._wanted(), path, body)
                return thread.submit(asyncio.run, asking).result()
            finally:
                waiting = False

    async def _while(self, wanted: Callable[[], bool], path: str, body: bytes | None) -> tuple[int, bytes]:
        exchange = asyncio.create_task(self._exchange(path, body))
        while wanted() and not exchange.done():
            await asyncio.wait([exchange], timeout=HEED_S)
        if not exchange.done():
            raise ZenrigError(f"{self.url}{path}: its reply is no longer wanted")
        return exchange.result()

    async def _exchange(self, path: str, body: bytes | None) -> tuple[int, bytes]:
        """No redirect is followed, so pictures go to the named address alone."""
        import httpx2

        from .http_limit import limit_size

        async def cap(response: httpx2.Response) -> None:
            excess = ZenrigError(f"{self.url}{path}: the reply is {larger_than(MAX_REPLY_BYTES)}")
            limit_size(response, MAX_REPLY_BYTES, excess)

        secure = self.url.startswith("https:")
        client = httpx2.AsyncClient(
            headers={"content-type": "application/json", "accept-encoding": "identity"},
            event_hooks={"response": [cap]},
            trust_env=secure and urlsplit(self.url).hostname not in ("localhost", "127.0.0.1", "::1"),
            verify=secure,
            timeout=None,
        )
        try:
            async with client, asyncio.timeout(self._timeout_s):
                response = await client.request("POST" if body else "GET", self.url + path, content=body)
        except TimeoutError:
            raise ZenrigError(f"{self.url} gave no reply within {self._timeout_s:g} s") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ZenrigError(f"{self.url} can't be reached: {error or type(error).__name__}") from None
        return response.status_code, response.content


def _base_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        plain = (
            parts.hostname and parts.port != 0 and not (parts.query or parts.fragment or "@" in parts.netloc)
        )
    except ValueError:
        plain = False
    if not plain or not url.startswith(("http://", "https://")):
        raise ConfigError("a policy's URL reads http://HOST:PORT or https://HOST, with no password or query")
    return url.rstrip("/").removesuffix("/act")
