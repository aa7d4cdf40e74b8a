"""The myCobot's and the reBot's emulators against other people's clients, and the reBot's weight."""

import struct
import threading
from contextlib import contextmanager

import can
import numpy as np
import pinocchio
import pytest
from emulated import on_a_terminal
from live_stack import eventually
from motorbridge import Controller, Mode
from pymycobot.mycobot280 import MyCobot280
from zenrig.core.arm.gravity import holding_torques_nm
from zenrig.core.messages.arm import JointState
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import bare_setup
from zenrig.hal.drivers.rebot import MASSES
from zenrig.hal.emulators.mycobot import MyCobot
from zenrig.hal.emulators.rebot import Rebot


def setup_of(kit):
    return bare_setup(read_robot(kit))


def state(q_rad, width_m):
    return JointState(q_rad=tuple(q_rad), width_m=width_m, loads=(0,) * 6, powered=True)


@contextmanager
def ticking(cable):
    """The arm is at once wherever its firmware sends it."""
    done = threading.Event()

    def tick():
        now_s, pose = 0.0, ((0.1, 0.2, 0.3, -0.4, 0.5, 0.6), 0.009)
        while not done.wait(0.002):
            pose = cable.step(now_s := now_s + 0.02, [state(*pose)]) or pose

    (thread := threading.Thread(target=tick)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_pymycobot_drives_the_mycobot(tmp_path):
    with on_a_terminal(MyCobot(setup_of("mycobot280-kit")), tmp_path) as cable, ticking(cable):
        arm = MyCobot280(cable.port)
        assert eventually(lambda: arm.is_power_on() == 1)
        assert arm.get_angles() == [5.73, 11.46, 17.19, -22.92, 28.65, 34.38]
        assert (arm.get_gripper_value(), arm.get_fresh_mode(), arm.get_error_information()) == (20, 0, 0)
        assert arm.set_fresh_mode(1) == arm.get_fresh_mode() == 1
        angles = [-2.58, -2.62, 2.5, 2.54, -155, 45.5]  # FE FE, FE FA, 00 FA and 00 FE are among the bytes
        assert arm.send_angles(angles, 100) == arm.set_gripper_value(70, 50) == 1
        eventually(lambda: arm.get_angles() == angles and arm.get_gripper_value() == 70)
        assert (arm.get_servo_temps(), arm.get_servo_voltages()[0]) == ([38] * 6, 12.0)
        assert arm.set_servo_calibration(6) == 1 and arm.get_angles()[5] == 0
        assert arm.stop() == arm.release_all_servos() == 1 and cable.firmware.released
        arm.close()


class BehindABridge(Rebot):
    """With motorbridge's serial framing in place of slcan: A5, length, identifier, data, CRC-8, 5A."""

    unread = b""

    def receive(self, data):
        self.unread, sent = self.unread + data, b""
        while len(self.unread) >= 16:
            (identifier, data), self.unread = struct.unpack("<2xI8s2x", self.unread[:16]), self.unread[16:]
            if reply := self.answer(identifier & 0x1FFFFFFF, data):
                body, crc = struct.pack("<BI8s", 8, reply[0] | 1 << 31, reply[1]), 0
                for byte in body:
                    crc ^= byte
                    for _ in range(8):
                        crc = (crc << 1 ^ 0x107) if crc & 0x80 else crc << 1
                sent += b"\xa5" + body + bytes((crc, 0x5A))
        return sent


@pytest.mark.parametrize(("number", "model"), [(2, "rs-06"), (4, "rs-00")])
def test_motorbridge_drives_the_rebots_motors(tmp_path, number, model):
    firmware = BehindABridge(setup_of("rebot-kit"))
    with on_a_terminal(firmware, tmp_path) as cable:
        controller = Controller.from_mcu_serial(cable.port)
        motor, emulated = controller.add_robstride_motor(number, 0xFD, model), firmware.bus[number]
        assert motor.robstride_ping_host_id(0xFD, 5000)[0] == number
        at_rad = motor.robstride_get_param_f32(0x7019, 5000)
        assert at_rad == pytest.approx(firmware.setup.arm.spec.home_rad[number - 1] % (2 * np.pi))
        motor.enable()
        motor.send_mit(at_rad + 0.1, 0.5, 50, 3, -2)
        eventually(lambda: controller.poll_feedback_once() or abs(motor.get_state().torq - 4.5) < 0.05)
        assert emulated.order == pytest.approx([at_rad + 0.1, 0.5, 50, 3, -2], rel=0.01)
        assert (motor.get_state().pos, motor.get_state().t_mos) == pytest.approx((at_rad, 35), abs=0.001)
        assert emulated.enabled and motor.robstride_get_param_u32(0x7028, 5000) == 0
        motor.ensure_mode(Mode.VEL, 5000)
        assert not emulated.enabled
        motor.close()
        controller.close_bus()
        controller.close()


def test_python_cans_slcan_client_reaches_the_rebot(tmp_path):
    with (
        on_a_terminal(Rebot(setup_of("rebot-kit")), tmp_path) as cable,
        can.Bus(cable.port, "slcan", bitrate=1_000_000, sleep_after_open=0) as bus,
    ):
        bus.send(can.Message(arbitration_id=0x1100FD02, data=b"\x19\x70" + bytes(6)))
        reply = bus.recv(30)
        assert reply.arbitration_id == 0x110002FD
        assert struct.unpack("<H2xf", reply.data) == pytest.approx((0x7019, 0.8))


def test_the_rebots_feed_forward_is_pinocchios_gravity_for_the_makers_urdf(data):
    arm = setup_of("rebot-kit").arm
    model = pinocchio.buildModelFromUrdf(str(data / "urdf/rebot_b601_rs/00-arm-rs_asm-v3.urdf"))
    for q in arm.chain.sample(np.random.default_rng(0), 20):
        wanted = pinocchio.computeGeneralizedGravity(model, model.createData(), np.array([*q, 0, 0]))[:6]
        assert holding_torques_nm(arm, tuple(q), np.array([*MASSES, (0, 0, 0, 0)])) == pytest.approx(
            wanted, abs=0.02
        )
