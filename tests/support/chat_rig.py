"""A hosted agent in lock-step, on chat apps whose stand-ins keep real time."""

import threading
import time
from collections import deque
from contextlib import ExitStack

from hosted_rig import HostedRig, agent_folder
from zenrig.hal.outbox import Outbox
from zenrig.tools.chat_apps.bridge import chat_apps


def folder_on(parent, *services, app=None, files=None, **settings):
    apps = {service.name: service.settings(**app or {}) for service in services}
    return agent_folder(parent, settings={"chat_apps": apps, **settings}, files=files)


class ChatRig(HostedRig):
    def __init__(self, folder, **options):
        self._posted, self._way = deque(), ExitStack()
        super().__init__(folder, **options)
        assert self.run(5.0, until=lambda: self.agent().ready)
        self.connect()

    def connect(self):
        self._way.enter_context(chat_apps(self.contact()))

    def disconnect(self):
        self._way.close()

    def at(self, time_s, action):
        """The apps' thread leaves its actions for the next `run`."""
        if threading.current_thread() is threading.main_thread():
            super().at(time_s, action)
        else:
            self._posted.append(action)

    def run(self, duration_s, until=None):
        while self._posted:
            self.at(self.now_s, self._posted.popleft())
        return super().run(duration_s, until)

    def until(self, condition, step_s=0.1):
        """Both clocks run until it holds. With a step of zero, only the real one does."""
        deadline = time.monotonic() + 60
        while not (found := condition()):
            assert time.monotonic() < deadline, self.agent().warnings
            self.run(step_s)
            time.sleep(0.005)
        return found

    def answer(self, service, *message, **options):
        """The next text that the writer gets."""
        person = options.get("person")
        before = len(service.texts(person))
        service.write(*message, **options)
        return self.until(lambda: service.texts(person)[before:])[0]

    def notify(self, text, thread="main", **files):
        async def send(agent):
            saved = [
                await agent.save_file(name.replace("_", "."), content) for name, content in files.items()
            ]
            await agent.notify(text, saved, thread)

        self.wait(self.contact().run(send))

    def waiting(self, service):
        return Outbox(self.contact().store, service.name).waiting()

    def warning(self, words):
        return self.until(lambda: [one for one in self.agent().warnings if words in one])[0]

    def close(self):
        self.disconnect()
        super().close()
