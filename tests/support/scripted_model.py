"""An OpenAI-compatible endpoint on loopback that gives scripted replies, good and bad.

    with ScriptedModel(call("go_to", target="kitchen"), call("finish", summary="I am there.")) as model:
        ...  # a robot with `agent: model.section()`; `model.requests` holds what it was sent

A reply is a Response, or a function from the request's body to one. The last reply repeats.
"""

import json
import threading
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


def completion(message, tokens=(100, 10), finish_reason="stop"):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", **message}}
    usage = tokens and {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    return Response(json.dumps({"object": "chat.completion", "choices": [choice], "usage": usage}).encode())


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
        usual = {"Content-Type": "application/json", "Content-Length": str(len(reply.body))}
        for name, value in (usual | reply.headers).items():
            handler.send_header(name, value)
        handler.end_headers()
        step = 1 if reply.byte_s else 2**16
        for start in range(0, len(reply.body), step):
            handler.wfile.write(reply.body[start : start + step])
            if self._closed.wait(reply.byte_s):
                return
