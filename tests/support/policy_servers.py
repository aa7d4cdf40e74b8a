"""`zenrig policy serve`, in a thread or as a process."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

from zenrig.tools.listening import listen
from zenrig.tools.policy.server import policy_server, url_of


@contextmanager
def serving(policy, local=True, note=print):
    """Gives its URL."""
    with listen("127.0.0.1", 0) as listener:
        server = policy_server(policy, local, note)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = url_of(listener)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serve_command(policy):
    """Gives its URL and its process, and ends it as Ctrl-C does."""
    command = [
        sys.executable,
        "-m",
        "zenrig",
        "policy",
        "serve",
        str(policy),
        "--port=0",
        "--threads=1",
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"], process
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
