"""An OpenAI-compatible endpoint on loopback that gives scripted replies, good and bad.

    with ScriptedModel(call("go_to", target="kitchen"), call("finish", summary="I am there.")) as model:
        ...  # a robot with `agent: model.section()`; `model.requests` holds what it was sent

A reply is a Response, or a function from the request's body to one. The last reply repeats.
A completion is streamed to whoever asks for that, in pieces of `piece` characters.
"""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    body: bytes
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay_s: float = 0.0  # before the first byte
    byte_s: float = 0.0  # between two bytes of the body
    piece: int = 0  # characters in a chunk; 0: it is never streamed
    pace: Callable[[int], object] | None = None  # called before each chunk with its number; it may block


def completion(message, tokens=(100, 10), finish_reason="stop"):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", **message}}
    usage = tokens and {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    body = {"object": "chat.completion", "choices": [choice], "usage": usage}
    return Response(json.dumps(body).encode(), piece=16)


def chunks(reply, with_usage=True):
    """A completion as the data of its server-sent events."""
    whole = json.loads(reply.body)
    choice = whole["choices"][0]

    def pieces(text):
        if not isinstance(text, str):
            return [text]
        return [text[start : start + reply.piece] for start in range(0, len(text), reply.piece)]

    deltas = [{"role": "assistant"}, *({"content": one} for one in pieces(choice["message"].get("content")))]
    for index, made in enumerate(choice["message"].get("tool_calls", ())):
        function = made["function"]
        parts = [made | {"function": function | {"arguments": ""}}]
        parts += [{"function": {"arguments": one}} for one in pieces(function.get("arguments", ""))]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    events = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
    events += [{"choices": [], "usage": whole["usage"]}] * with_usage
    return [*map(json.dumps, events), "[DONE]"]


def stream(*data):
    """Server-sent events, exactly as given."""
    body = "".join(f"data: {one}\n\n" for one in data).encode()
    return Response(body, headers={"Content-Type": "text/event-stream"})


def calls(*named, **options):
    """Tool calls, each as (name, arguments). Arguments that are a string go as they are."""
    functions = [{"name": n, "arguments": a if isinstance(a, str) else json.dumps(a)} for n, a in named]
    made = [{"id": f"call_{i}", "type": "function", "function": f} for i, f in enumerate(functions)]
    return completion({"content": None, "tool_calls": made}, **options)


def call(tool, /, **arguments):
    return calls((tool, arguments))


def prose(text, **options):
    """What an endpoint gives that ignores `tools`."""
    return completion({"content": text}, **options)


def embeddings(*topics):
    """A reply to /embeddings. Each topic, a string of words that mean the same, is one dimension."""

    def reply(request):
        vectors = [
            [0.1, *(float(any(word in text for word in topic.split())) for topic in topics)]
            for text in request["input"]
        ]
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        return Response(json.dumps({"object": "list", "data": data[::-1]}).encode())

    return reply


def error(status, message="scripted error", **headers):
    body = json.dumps({"error": {"message": message}}).encode()
    return Response(body, status, {name.replace("_", "-"): str(value) for name, value in headers.items()})


class ScriptedModel:
    def __init__(self, *replies):
        self.replies, self.requests, self.headers = list(replies), [], []
        self._closed = threading.Event()
        script = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                with suppress(OSError):
                    script._answer(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def section(self, **changes):
        """The robot file's `agent` section."""
        return {"model": "vllm:scripted", "url": self.url, **changes}

    def prompt(self, number=-1):
        """All the text of a request's messages."""
        contents = [message["content"] for message in self.requests[number]["messages"]]
        parts = [part for one in contents for part in ([{"text": one}] if isinstance(one, str) else one)]
        return "\n".join(part.get("text", "") for part in parts)

    def tools(self, number=-1):
        return [tool["function"]["name"] for tool in self.requests[number].get("tools", ())]

    def _answer(self, handler):
        request = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        self.requests.append(request)
        self.headers.append({name.lower(): value for name, value in handler.headers.items()})
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(request) if callable(reply) else reply
        if self._closed.wait(reply.delay_s):
            return
        handler.send_response(reply.status)
        if request.get("stream") and reply.piece:
            return self._stream(handler, reply, request.get("stream_options", {}).get("include_usage", False))
        usual = {"Content-Type": "application/json", "Content-Length": str(len(reply.body))}
        for name, value in (usual | reply.headers).items():
            handler.send_header(name, value)
        handler.end_headers()
        step = 1 if reply.byte_s else 2**16
        for start in range(0, len(reply.body), step):
            handler.wfile.write(reply.body[start : start + step])
            if self._closed.wait(reply.byte_s):
                return

    def _stream(self, handler, reply, with_usage):
        handler.send_header("Content-Type", "text/event-stream; charset=utf-8")
        handler.end_headers()
        for number, data in enumerate(chunks(reply, with_usage)):
            if reply.pace:
                reply.pace(number)
            handler.wfile.write(stream(data).body)
