"""Tiny policies: ONNX files, and a server that answers as a test tells it to."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from zenrig.core.policy.card import CARD_KEY, Card


def made_card(**changes):
    usual = {"cameras": ["overhead"], "image_px": (16, 12), "rate_hz": 10, "instructions": ["wave"]}
    return Card(**usual | changes)


def write_policy(path, actions, *, per_state=0.0, per_brightness=0.0, per_instruction=None, **card):
    """It gives `actions`, plus multiples of the state, the mean pixel and the instruction's number."""
    card, actions = made_card(**card), np.array(actions, np.float32)[None]
    shape = [1, len(card.cameras), *card.image_px[::-1], 3]
    inputs = [("images", TensorProto.UINT8, shape), ("state", TensorProto.FLOAT, [1, actions.shape[2]])]
    numbers = {"base": actions, "a": per_state, "b": per_brightness, "c": per_instruction or 0.0}
    nodes = [
        helper.make_node("Cast", ["images"], ["pixels"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMean", ["pixels"], ["brightness"], keepdims=0),
        helper.make_node("Mul", ["state", "a"], ["x"]),
        helper.make_node("Mul", ["brightness", "b"], ["y"]),
    ]
    if per_instruction is not None:
        inputs.append(("instruction", TensorProto.INT64, [1]))
        nodes.append(helper.make_node("Cast", ["instruction"], ["number"], to=TensorProto.FLOAT))
        nodes.append(helper.make_node("Mul", ["number", "c"], ["z"]))
    terms = ["base", "x", "y", *["z"] * (per_instruction is not None)]
    graph = helper.make_graph(
        [*nodes, helper.make_node("Sum", terms, ["actions"])],
        "policy",
        [helper.make_tensor_value_info(*each) for each in inputs],
        [helper.make_tensor_value_info("actions", TensorProto.FLOAT, actions.shape)],
        [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in numbers.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    helper.set_model_props(model, {CARD_KEY: card.model_dump_json()})
    onnx.save(model, path)
    return str(path)


@contextmanager
def served(answer):
    """Gives its URL. `answer(path, body)` gives a status, an iterable of bytes, and perhaps headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, pieces, *headers = answer(self.path, body)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            try:
                for piece in pieces:
                    self.wfile.write(piece)
            except OSError:  # the client has had enough
                pass

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
