"""The body's clearance by brute force, in complex numbers, sharing nothing with the kernels."""

import numpy as np


def corners(body):
    sides_m = (body.half_width_m, -body.half_width_m)
    return np.array([complex(x, y) for x in (body.front_m, -body.back_m) for y in sides_m])


def fastest_mps(body, twist):
    return np.abs(twist[0] + 1j * twist[1] * corners(body)).max()


def clearances_along(body, points, twist, travel_m, steps=400):
    """The clearance, 0 inside, at even steps of the fastest corner's travel."""
    step_s = travel_m / fastest_mps(body, twist) / steps
    yaws = twist[1] * step_s * np.arange(steps + 1)
    places = np.append(0, np.cumsum(twist[0] * step_s * np.exp(1j * (yaws[1:] + yaws[:-1]) / 2)))
    seen = (points[:, 0] + 1j * points[:, 1] - places[:, None]) * np.exp(-1j * yaws)[:, None]
    on_body = seen.real.clip(-body.back_m, body.front_m) + 1j * seen.imag.clip(
        -body.half_width_m, body.half_width_m
    )
    return np.abs(seen - on_body).min(axis=1, initial=np.inf)


def true_clearance_m(body, grid, pose):
    """From the body to the outlines of the solid cells round it, on a map with its origin at zero."""
    rows, columns = np.nonzero(grid.cells)
    cells = (columns + 1j * rows) * grid.resolution_m - complex(pose.x_m, pose.y_m)
    along = np.linspace(0, grid.resolution_m, 11)
    outline = np.concatenate([along, 1j * along, along + 1j * along[-1], along[-1] + 1j * along])
    seen = (cells[np.abs(cells) < 0.7, None] + outline).ravel() * np.exp(-1j * pose.yaw_rad)
    return clearances_along(body, np.column_stack((seen.real, seen.imag)), (1, 0), 0, steps=1)[0]
