"""Made URDFs, and Pinocchio as the oracle for a chain."""

import numpy as np
import pinocchio


def words(values):
    return " ".join(repr(float(value)) for value in values)


def joint(
    parent, child, kind="revolute", xyz=(0, 0, 0.1), rpy=(0, 0, 0), axis=(0, 0, 1), limits=(-2, 2), more=""
):
    """The link `child` and the joint `to_CHILD` that carries it, on one line."""
    return (
        f'<link name="{child}"/><joint name="to_{child}" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{child}"/><origin xyz="{words(xyz)}" rpy="{words(rpy)}"/><axis xyz="{words(axis)}"/>'
        f'<limit lower="{limits[0]}" upper="{limits[1]}" effort="0" velocity="0"/>{more}</joint>'
    )


def write_urdf(folder, *lines):
    """`lines` begin at line 2, under the root link `base`."""
    path = folder / "arm.urdf"
    path.write_text("\n".join(['<robot name="arm"><link name="base"/>', *lines, "</robot>"]))
    return path


def serial(*joints):
    """From `base` through l1, l2, ... to `tool`. Each item holds the arguments of a joint."""
    links = ["base", *(f"l{index}" for index in range(1, len(joints))), "tool"]
    return [joint(*links[index : index + 2], **settings) for index, settings in enumerate(joints)]


def random_joints(rng, kinds):
    return serial(
        *(
            {
                "kind": kind,
                "xyz": rng.uniform(-0.3, 0.3, 3),
                "rpy": rng.uniform(-3, 3, 3),
                "axis": rng.normal(size=3),
                "limits": np.array([-1, 1]) * rng.uniform(1, 3, 2) * (0.1 if kind == "prismatic" else 1),
            }
            for kind in kinds
        )
    )


def upright_joints(axes, kind="revolute", limits=(-2.8, 2.8)):
    """An arm that stands straight up at q = 0, with 0.2 m between joints that turn about 'x', 'y' or 'z'."""
    moving = [
        {"kind": kind, "xyz": (0, 0, 0.2), "axis": np.eye(3)["xyz".index(a)], "limits": limits} for a in axes
    ]
    return serial(*moving, {"kind": "fixed"})


def pose_errors(reached, wanted):
    """hypot(metres, radians), for small errors."""
    gap = reached - wanted
    return np.sqrt((gap[..., :3, 3] ** 2).sum(axis=-1) + (gap[..., :3, :3] ** 2).sum(axis=(-1, -2)) / 2)


def assert_agrees_with_pinocchio(arm, path, base, tip, rows, followers=()):
    """`followers` are the mimic joints, as (name, leader, multiplier, offset)."""
    model = pinocchio.buildModelFromUrdf(str(path))
    data = model.createData()
    frames = [model.getFrameId(link, pinocchio.FrameType.BODY) for link in (base, tip)]
    gears, offsets = np.zeros((model.nv, len(arm.lower))), np.zeros(model.nv)
    for name, leader, multiplier, offset in [*((name, name, 1, 0) for name in arm.joint_names), *followers]:
        index = model.joints[model.getJointId(name)].idx_v
        gears[index, arm.joint_names.index(leader)], offsets[index] = multiplier, offset
    for q in rows:
        theirs = pinocchio.integrate(model, pinocchio.neutral(model), gears @ q + offsets)
        pinocchio.framesForwardKinematics(model, data, theirs)
        base_from_tip = data.oMf[frames[0]].actInv(data.oMf[frames[1]])
        of_base, of_tip = (
            pinocchio.computeFrameJacobian(model, data, theirs, frame, pinocchio.LOCAL).reshape(6, -1)
            for frame in frames
        )
        in_tip = of_tip - base_from_tip.inverse().action @ of_base
        jacobian = np.kron(np.eye(2), base_from_tip.rotation) @ in_tip @ gears
        np.testing.assert_allclose(arm.fk(q), base_from_tip.homogeneous, rtol=0, atol=1e-12)
        np.testing.assert_allclose(arm.jacobian(q), jacobian, rtol=0, atol=1e-12)
