import io
import json

import cv2
import numpy as np
import pytest
import yaml
from calibration_truth import rig_with, table_errors_m
from scipy.spatial.transform import Rotation
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Move, Step
from zenrig.core.messages.calibration import Amend, Calibrate
from zenrig.core.space import apply, inverse, pose_from
from zenrig.tools import cli
from zenrig.tools.calibration import guide


def run(capsys, *arguments):
    status = cli.run(["calibrate", *map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


def attach(monkeypatch, rig):
    """The command's goals go to a stack in lock-step."""
    monkeypatch.setattr(guide, "_call", lambda _name, goal, request: rig.call(goal, request))
    return rig


class Person(io.StringIO):
    """Takes the arm to each posture and presses Enter, and then ends the input."""

    def __init__(self, rig, postures):
        self.rig, self.postures = rig, list(postures)

    def readline(self):
        if not self.postures:
            return ""
        if q_rad := self.postures.pop(0):
            self.rig.call(topics.MOVE, Move(steps=(Step(q_rad=q_rad),)))
        return "\n"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A tour of a wrist camera, as files; its rig; and its postures."""
    folder, rig, poses, postures = tmp_path_factory.mktemp("saved"), rig_with("so101", "wrist"), [], []
    looks, lenses = rig.collect(topics.LOOK), []

    def save(frame):
        if len(postures) < len(looks):
            postures.append(rig.truth.q_rad)
            tool, name = rig.tool_pose(), f"{len(poses):02}.png"
            cv2.imwrite(str(folder / name), frame.rgb)
            turn = Rotation.from_matrix(tool[:3, :3])
            forms = {
                "xyzw": turn.as_quat(),
                "rpy_rad": turn.as_euler("xyz"),
                "rotation_vector_rad": turn.as_rotvec(),
            }
            key = list(forms)[len(poses) % 3]
            poses.append({"image": name, "xyz_m": tool[:3, 3].tolist(), key: forms[key].tolist()})
            lenses.append(frame.intrinsics)

    rig.watch(topics.CAMERAS, save)
    rig.call(topics.CALIBRATE, Calibrate())
    document = {"on_wrist": True, "intrinsics": lenses[0].model_dump(mode="json"), "poses": poses}
    (folder / "calibration.yaml").write_text(yaml.safe_dump(document))
    return folder, rig, postures


def test_saved_images_give_the_camera_s_place_and_its_lens(saved, capsys):
    folder, rig, _ = saved
    status, answer = run(capsys, "hand-eye", folder)
    assert status == 0 and not answer["kept"]
    calibration = answer["cameras"][folder.name]["calibration"]
    assert table_errors_m(rig, calibration["mount_from_optical"]).max() < 0.001
    lens = run(capsys, "intrinsics", folder)[1]["cameras"][folder.name]["calibration"]["intrinsics"]
    for key in ("fx_px", "fy_px", "cx_px", "cy_px"):
        assert lens[key] == pytest.approx(calibration["intrinsics"][key], abs=4)


def test_enter_takes_each_pose_and_too_few_are_refused(saved, capsys, monkeypatch):
    rig = attach(monkeypatch, rig_with("so101", "wrist"))
    monkeypatch.setattr("sys.stdin", Person(rig, [saved[2][1], None, None]))
    status, answer = run(capsys, "--manual")
    assert status == 1 and "only 1 of" in answer["reason"]
    assert not run(capsys, "show")[1]["cameras"]
    monkeypatch.setattr("sys.stdin", Person(rig, saved[2][1:11]))
    assert run(capsys, "--manual")[1]["kept"]
    calibration = run(capsys, "show")[1]["cameras"]["overhead"]["calibration"]
    assert table_errors_m(rig, calibration["mount_from_optical"]).max() < 0.002
    assert not run(capsys, "restore")[1]["cameras"]


def test_known_points_give_a_webcam_its_homography_and_verify_it(tmp_path, capsys, monkeypatch):
    rig = attach(monkeypatch, rig_with("so101", "webcam", mount_error_rad=0.08))
    lens, rng = rig.look().intrinsics, np.random.default_rng(0)
    for name in ("fit", "check"):
        table_m = rng.uniform((0.1, -0.15, 0), (0.35, 0.15, 0), (10, 3))
        seen_m, still = apply(inverse(rig.true_mount()), table_m), np.zeros(3)
        pixels = cv2.projectPoints(seen_m, still, still, lens.matrix(), np.array(lens.distortion))[0][:, 0]
        points = [
            {"pixel": p.round().tolist(), "table_m": t[:2].tolist()}
            for p, t in zip(pixels, table_m, strict=True)
        ]
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump({"points": points}))
    status, answer = run(capsys, "verify", tmp_path / "check.yaml")
    assert status == 1 and "Calibrate again" in answer["reason"]
    assert run(capsys, "table", tmp_path / "fit.yaml", "--camera", "overhead")[1]["kept"]
    assert (
        run(capsys, "verify", tmp_path / "check.yaml")[1]["cameras"]["overhead"]["quality"]["error_m"] < 0.002
    )
    assert rig.call(topics.AMEND_CALIBRATION, Amend()).cameras["overhead"].calibration.table_from_pixels
    with pytest.raises(GoalFailed, match="only known points"):
        rig.call(topics.CALIBRATE, Calibrate(verify=True))


def test_the_guide_pairs_each_place_of_the_tag_with_the_fingertips(capsys, monkeypatch):
    rig = attach(monkeypatch, rig_with("so101", "webcam", distortion=[0] * 5))
    seen = guide.look(None, None, on_table=True)
    view, script = seen.sample.view, [seen]
    for shift in np.array([(0, 0), (90, 0), (0, 80), (-70, -60), (60, -90)]):
        sample = seen.sample.model_copy(
            update={"view": view.model_copy(update={"pixels": view.pixels + shift})}
        )
        touching = pose_from((*(0.2 + shift / 1000), 0))
        script += [
            seen.model_copy(update={"sample": sample}),
            seen.model_copy(update={"base_from_tool": touching}),
        ]
    monkeypatch.setattr(guide, "look", lambda *_, **__: script.pop(0))
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 10 + "done\n"))
    assert run(capsys, "table")[0] == 0
    matrix = rig.call(topics.AMEND_CALIBRATION, Amend()).cameras["overhead"].calibration.table_from_pixels
    assert np.array(matrix) @ (*view.pixels.mean(axis=0), 1) == pytest.approx((0.2, 0.2, 1), abs=0.001)


def test_a_depth_camera_is_given_no_homography(capsys, monkeypatch):
    attach(monkeypatch, rig_with("so101", "overhead"))
    assert "without depth" in run(capsys, "table")[1]["reason"]


def test_print_writes_a_pdf(tmp_path, capsys):
    assert (
        run(capsys, "print", "--target", "chessboard", "--squares", "9x6", "-o", tmp_path / "a.pdf")[0] == 0
    )
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


LENS = "intrinsics: {fx_px: 600, fy_px: 600, cx_px: 320, cy_px: 240}\n"


@pytest.mark.parametrize(
    ("arguments", "content", "complaint"),
    [
        ("print --target apriltag --size 60", "", "in metres"),
        ("print --target chessboard --squares 6x6", "", "quarter turn"),
        ("print --target charuco --squares many", "", "COLUMNSxROWS"),
        ("print --target charuco --size 0.4", "", "limit"),
        ("print -o target.png", "", ".pdf"),
        ("print --size 0.05", "", "--target"),
        ("hand-eye nowhere", "", "No such file"),
        ("hand-eye .", "version: 2", "calibration.yaml:1"),
        ("hand-eye .", LENS + "poses: [{image: a.png, xyz_m: [0, 0, 0]}]", "give one of"),
        (
            "hand-eye .",
            LENS + "poses: [{image: a.png, xyz_m: [0, 0, 0], xyzw: [0, 0, 0, 0]}]",
            "unit quaternion",
        ),
        (
            "hand-eye .",
            LENS + "poses: [{image: calibration.yaml, xyz_m: [0, 0, 0], rpy_rad: [0, 0, 0]}]",
            "not an image",
        ),
        ("hand-eye .", LENS, "needs `poses`"),
        ("table .", LENS, "no `points`"),
        ("intrinsics .", "", "holds 0 images"),
    ],
)
def test_bad_input_is_named(arguments, content, complaint, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "calibration.yaml").write_text(content)
    status, answer = run(capsys, *arguments.split())
    assert status == 2 and complaint in answer["reason"]
