"""A simulated rover on the simulated clock, and its owner on each chat app's stand-in."""

import io
from contextlib import ExitStack

import pytest
from agent_rig import stack_of
from chat_rig import ChatRig, folder_on
from chat_services import SERVICES
from PIL import Image
from zenrig.core.messages import topics

EVENTS = 'timezone: UTC\nevents:\n  round: {every: weekdays, at: "22:00", patrol: [kitchen]}'


@pytest.fixture
def services(monkeypatch):
    with ExitStack() as stack:
        yield [stack.enter_context(kind(monkeypatch)) for kind in SERVICES]


def test_a_scheduled_patrols_report_and_picture_reach_each_app_and_strangers_are_ignored(services, tmp_path):
    folder = folder_on(tmp_path, *services, robot="rover", files={"events.yaml": EVENTS})
    with ChatRig(folder, stack=stack_of("rover"), began="2027-01-04T21:59:55+00:00") as rig:
        for service in services:
            service.write("hello")  # which opens WhatsApp's window
        rig.until(lambda: all(service.texts() for service in services), step_s=0.001)
        rig.run(8.0)
        for service in services:
            service.write("stop", person=service.stranger)
            rig.warning(f"ignored '{service.stranger}'")
        assert rig.run(300.0, until=lambda: rig.outbound)
        (report,) = rig.outbound
        assert "kitchen" in report.text
        for service in services:
            rig.until(lambda service=service: service.shown()[-1].picture, step_s=0.01)
            _, text, picture = service.shown()
            assert text.text == report.text
            assert Image.open(io.BytesIO(picture.content)).width >= 160
            assert list(service.screens) == [service.owner]


def test_stop_halts_a_drive_from_each_app(services, tmp_path):
    with ChatRig(folder_on(tmp_path, *services, robot="rover"), stack=stack_of("rover")) as rig:
        odometry = rig.collect(topics.ODOMETRY)

        def speed():
            return abs(odometry[-1].linear_mps) if odometry else 0.0

        for service in services:
            service.write("go to the kitchen")
            rig.until(lambda: speed() > 0.1, step_s=0.02)
            service.write("stop")
            rig.until(lambda service=service: len(service.texts()) == 2, step_s=0.01)
            rig.run(2.0)
            assert speed() < 1e-3
            assert all("stopped" in text.lower() for text in service.texts()), service.texts()
