"""A simulated rover on the simulated clock, and its owner on each chat app's stand-in."""

import io
from contextlib import ExitStack

import pytest
from agent_rig import stack_of
from chat_rig import ChatRig, folder_on
from chat_services import SERVICES
from PIL import Image, ImageStat
from zenrig.core.messages import topics

EVENTS = 'timezone: UTC\nevents:\n  round: {every: weekdays, at: "22:00", patrol: [kitchen]}'


def speed(odometry):
    return abs(odometry[-1].linear_mps) if odometry else 0.0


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
        odometry = rig.collect(topics.ODOMETRY)
        assert rig.run(20.0, until=lambda: speed(odometry) > 0.1)
        assert rig.now_s >= 5.0
        for service in services:
            service.write("stop", person=service.stranger)
        rig.until(lambda: sum("not in `allow`" in one for one in rig.agent().warnings) == 3, step_s=0)
        assert not rig.outbound
        assert rig.run(300.0, until=lambda: rig.outbound)
        (report,) = rig.outbound
        assert "kitchen" in report.text and "stop" not in report.text
        taken = rig.contact().files / report.files[0].name
        for service in services:
            rig.until(lambda service=service: service.shown()[-1].picture, step_s=0.01)
            _, text, picture = service.shown()
            assert text.text == report.text
            assert picture.content == taken.read_bytes()
            assert ImageStat.Stat(Image.open(io.BytesIO(picture.content)).convert("L")).stddev[0] > 5
            assert list(service.screens) == [service.owner]


def test_stop_halts_a_drive_from_each_app(services, tmp_path):
    with ChatRig(folder_on(tmp_path, *services, robot="rover"), stack=stack_of("rover")) as rig:
        odometry = rig.collect(topics.ODOMETRY)
        for service in services:
            service.write("go to the kitchen", age_s=-2)  # in a later second than the last stop
            rig.until(lambda: speed(odometry) > 0.1, step_s=0.02)
            service.write("stop")
            rig.until(lambda service=service: len(service.texts()) == 2, step_s=0.01)
            rig.run(2.0)
            assert speed(odometry) < 1e-3
            assert all("stopped" in text.lower() for text in service.texts()), service.texts()
