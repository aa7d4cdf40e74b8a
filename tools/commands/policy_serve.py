"""`zenrig policy serve`."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.policy.card import Observation
from ...hal.policy import OnnxPolicy, Policy
from ..listening import listen
from ..policy.pytorch import start_torch
from ..policy.server import is_local, policy_server, url_of
from ..policy.vla_folder import read_manifest
from ..terminal import Json, note, report, require_positive


def serve(
    policy: Path, *, host: str = "127.0.0.1", port: int = 8000, threads: int | None = None, json: Json = False
) -> None:
    """Serve a policy over OpenVLA's /act protocol, until Ctrl-C.

    Args:
        policy: An ONNX file, or the folder that the LoRA or QLoRA recipe wrote.
        host: An IP address of this computer. Whoever can reach it may use the policy.
        port: 0 picks a free one.
        threads: For a folder's model. By default one for each core, up to 8.
    """
    require_positive("--threads", threads)
    with listen(host, port) as listener:
        loaded = _fine_tuned(policy, threads) if policy.is_dir() else OnnxPolicy(policy)
        url, local = url_of(listener), is_local(listener)
        if not local:
            note(
                "Warning: /act has no password and no encryption. An SSH tunnel to the default host has both."
            )
        text = f"Serving {policy} at {url}/act. Ctrl-C ends it."
        with suppress(KeyboardInterrupt):
            report(json, {"url": url, "card": loaded.card.model_dump()}, text)
            policy_server(loaded, local, note).run([listener])


def _fine_tuned(folder: Path, threads: int | None) -> Policy:
    read_manifest(folder)
    start_torch("serving a fine-tuned model", threads, "peft", "transformers")
    from ..policy.vla_model import VlaPolicy

    policy = VlaPolicy(folder)
    width, height = policy.card.image_px
    # The first call is much slower than the rest, and no robot should wait for it.
    policy.act(Observation(np.zeros((1, height, width, 3), np.uint8), np.zeros(0), ""))
    return policy
