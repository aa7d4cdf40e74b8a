"""OWL-ViT, which finds what a few words describe."""

import importlib

import numpy as np

from ..errors import ConfigError
from .detector import Detection, Detector, corners, strongest

MODEL = "google/owlvit-base-patch32"
MIN_CONFIDENCE = 0.1
MAX_PHRASES = 32


class Owl(Detector):
    def __init__(self, model: str = "", min_confidence: float | None = None) -> None:
        transformers, name = importlib.import_module("transformers"), model or MODEL
        self._least = min_confidence or MIN_CONFIDENCE
        try:
            self._processor = transformers.OwlViTProcessor.from_pretrained(name)
            self._model = transformers.OwlViTForObjectDetection.from_pretrained(name).requires_grad_(False)
        except (OSError, ValueError) as error:
            raise ConfigError(f"{name}: can't load the model: {error}") from None

    def detect(self, rgb: np.ndarray, prompt: str) -> list[Detection]:
        phrases = [phrase.strip() for phrase in prompt.split(",") if phrase.strip()]
        if len(phrases) > MAX_PHRASES:
            raise ConfigError(f"a prompt names at most {MAX_PHRASES} things, not {len(phrases)}")
        if not phrases:
            return []
        queries = [[f"a photo of a {phrase}" for phrase in phrases]]
        output = self._model(
            **self._processor(text=queries, images=rgb, truncation=True, return_tensors="pt")
        )
        scores = (1 + np.tanh(np.asarray(output.logits[0], float) / 2)) / 2
        boxes_px = corners(np.asarray(output.pred_boxes[0], float)).clip(0, 1) * (rgb.shape[1::-1] * 2)
        return strongest(boxes_px, scores, phrases, self._least)
