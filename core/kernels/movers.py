"""Things that move, from scans: compact clusters, each followed by a constant-velocity Kalman filter.

A cluster's centre also shifts when the robot moves or something hides a part of it, so speed alone proves
nothing. A mover must stand where an earlier scan saw through, or have left a place that is now seen through.

A view is the lidar's x and y in the map frame, its first beam's direction, the step and the beam count.
Its ranges are NaN where a beam says nothing, and the lidar's reach where it is clear.
"""

import math

import numpy as np

from .jit import Matrix, OutMatrix, Vector, kernel, routine

VIEW_X, VIEW_Y, FIRST_RAD, STEP_RAD, BEAMS = range(5)
FROM, TO, NEAREST_M, HIDDEN = range(4)  # a cluster: its beams, its least range, and which ends are hidden
FROM_HIDDEN, TO_HIDDEN = 1, 2
X, Y, VX, VY, RADIUS, UNSEEN_S, PROOF, VAR_X, COV_XV, VAR_V, MARK_X, MARK_Y, MARK_S = range(13)
COLUMNS = 13

JOIN_M = 0.14  # between neighbouring ranges on one thing
MAX_WIDTH_M = 1.3
USUAL_RADIUS_M = 0.2  # of something that has only been seen in part
MATCH_M = 0.45
ACCEL_MPS2 = 1.2
BEYOND_M = 0.1  # a beam sees through a place if it ends this much further on
BESIDE_M, BESIDE_RAD = 0.06, 0.015  # and so must all that pass this near, for errors of the pose
MOVING_MPS = 0.15
PROVEN, MAX_PROOF, DOUBT = 1.5, 4.0, 0.15  # each scan adds one proof or takes a doubt away
HOLD_S, COAST_S = 0.25, 1.2  # how long a track outlasts its cluster; a mover's, where it may be hidden
MARK_AGE_S = 0.8


@routine
def _sees_through(ranges_m: Vector, view: Vector, x_m: float, y_m: float) -> bool:
    dx_m, dy_m, pitch_rad = x_m - view[VIEW_X], y_m - view[VIEW_Y], abs(view[STEP_RAD])
    range_m, beams = math.sqrt(dx_m * dx_m + dy_m * dy_m), int(view[BEAMS])
    swept_rad = (math.atan2(dy_m, dx_m) - view[FIRST_RAD]) * math.copysign(1.0, view[STEP_RAD])
    middle = int(swept_rad % math.tau / pitch_rad + 0.5)
    spread, valid = math.ceil(min((BESIDE_M / max(range_m, 0.1) + BESIDE_RAD) / pitch_rad, 50.0)), 0
    if beams * pitch_rad < math.tau - pitch_rad and not spread <= middle < beams - spread:
        return False
    for beam in range(middle - spread, middle + spread + 1):
        if ranges_m[beam % beams] < range_m + BEYOND_M:
            return False
        valid += ranges_m[beam % beams] > 0
    return valid > 2 * spread - spread // 2


@routine
def _find_clusters(ranges_m: Vector, view: Vector, reach_m: float, out: OutMatrix) -> int:
    """Runs of three or more returns that are narrow enough to be someone. Beams count on past the seam."""
    beams, pitch_rad, start = int(view[BEAMS]), abs(view[STEP_RAD]), 0
    if beams * pitch_rad >= math.tau - pitch_rad:
        for beam in range(beams):
            if ranges_m[beam] > ranges_m[start] or math.isnan(ranges_m[start]):
                start = beam
    count, first, last, returns, hidden, nearest_m, last_m = 0, start, start, 0, 0, 0.0, -1.0
    for beam in range(start, start + beams + 1):
        range_m = ranges_m[beam % beams] if beam < start + beams else -1.0
        if math.isnan(range_m):
            continue
        unseen = beam - last > 3
        if unseen or abs(range_m - last_m) > JOIN_M + min(range_m, last_m) * pitch_rad:
            hidden += TO_HIDDEN * (unseen or range_m < last_m)
            near_m, span_rad = ranges_m[first % beams], (last - first) * pitch_rad
            width_m2 = near_m**2 + last_m**2 - 2 * near_m * last_m * math.cos(span_rad)
            compact = width_m2 < MAX_WIDTH_M**2 and span_rad < 2.0 and hidden != FROM_HIDDEN + TO_HIDDEN
            if returns >= 3 and nearest_m < reach_m and compact and count < len(out):
                out[count, FROM], out[count, TO] = first, last
                out[count, NEAREST_M], out[count, HIDDEN] = nearest_m, hidden
                count += 1
            first, returns, nearest_m = beam, 0, range_m
            hidden = FROM_HIDDEN * (unseen or last_m < range_m)
        last, last_m, returns, nearest_m = beam, range_m, returns + 1, min(nearest_m, range_m)
    return count


@routine
def _along_beam(view: Vector, beam: float, range_m: float) -> tuple[float, float]:
    angle_rad = view[FIRST_RAD] + beam * view[STEP_RAD]
    return view[VIEW_X] + range_m * math.cos(angle_rad), view[VIEW_Y] + range_m * math.sin(angle_rad)


@routine
def _radius_m(cluster: Vector, view: Vector) -> float:
    """Of the disc that fills the cluster's angle."""
    sine = math.sin(min((cluster[TO] - cluster[FROM] + 1) * abs(view[STEP_RAD]) / 2, 1.1))
    return min(cluster[NEAREST_M] * sine / (1 - sine), MAX_WIDTH_M / 2)


@routine
def _centre(cluster: Vector, view: Vector, radius_m: float) -> tuple[float, float]:
    """What is partly hidden is placed by the edge that shows."""
    range_m, beam = cluster[NEAREST_M] + radius_m, (cluster[FROM] + cluster[TO]) / 2
    half = math.asin(radius_m / range_m) / abs(view[STEP_RAD]) - 0.5
    if cluster[HIDDEN] == FROM_HIDDEN:
        beam = min(beam, cluster[TO] - half)
    elif cluster[HIDDEN] == TO_HIDDEN:
        beam = max(beam, cluster[FROM] + half)
    return _along_beam(view, beam, range_m)


@routine
def _predict(track: np.ndarray, elapsed_s: float) -> None:
    """Both axes share one covariance."""
    noise = (ACCEL_MPS2 * elapsed_s) ** 2
    track[X] += track[VX] * elapsed_s
    track[Y] += track[VY] * elapsed_s
    track[VAR_X] += elapsed_s * (2 * track[COV_XV] + elapsed_s * (track[VAR_V] + noise / 4))
    track[COV_XV] += elapsed_s * (track[VAR_V] + noise / 2)
    track[VAR_V] += noise
    track[UNSEEN_S] += elapsed_s
    track[MARK_S] += elapsed_s


@routine
def _correct(track: np.ndarray, x_m: float, y_m: float, sigma_m: float, elapsed_s: float) -> None:
    dx_m, dy_m = x_m - track[X], y_m - track[Y]
    surprise_m2 = dx_m * dx_m + dy_m * dy_m - 6 * (track[VAR_X] + sigma_m**2)
    if surprise_m2 > 0:  # people turn on the spot
        variance = min(surprise_m2 / elapsed_s**2, 1.0)
        track[VAR_X] += surprise_m2
        track[COV_XV] += variance * elapsed_s
        track[VAR_V] += variance
    total_m2 = track[VAR_X] + sigma_m**2
    gain, speed_gain = track[VAR_X] / total_m2, track[COV_XV] / total_m2
    track[X], track[Y] = track[X] + gain * dx_m, track[Y] + gain * dy_m
    track[VX], track[VY] = track[VX] + speed_gain * dx_m, track[VY] + speed_gain * dy_m
    track[VAR_V] -= speed_gain * track[COV_XV]
    track[VAR_X], track[COV_XV] = (1 - gain) * track[VAR_X], (1 - gain) * track[COV_XV]
    track[UNSEEN_S] = 0.0


@routine
def _has_moved(track: Vector, cluster: Vector, ranges_m: Matrix, views: Matrix, newest: int) -> bool:
    now_m, view = ranges_m[newest], views[newest]
    if _sees_through(now_m, view, track[MARK_X], track[MARK_Y]):
        return True
    first, last, intruders = int(cluster[FROM]), int(cluster[TO]), 0
    for beam in range(first, last + 1, 1 + (last - first) // 8):
        range_m = now_m[beam % int(view[BEAMS])]
        if range_m > 0:
            x_m, y_m = _along_beam(view, beam, range_m)
            for old in range(len(views)):
                if old != newest and views[old, BEAMS] and _sees_through(ranges_m[old], views[old], x_m, y_m):
                    intruders += 1
                    break
    return intruders >= 2


@routine
def _mark(track: np.ndarray, cluster: Vector, ranges_m: Vector, view: Vector) -> None:
    """Note a return in its middle, to look at again later."""
    beam = int(cluster[FROM] + cluster[TO]) // 2
    while not ranges_m[beam % int(view[BEAMS])] > 0:
        beam += 1
    track[MARK_X], track[MARK_Y] = _along_beam(view, beam, ranges_m[beam % int(view[BEAMS])])
    track[MARK_S] = 0.0


@routine
def _nearest_row(rows: Matrix, count: int, x_m: float, y_m: float, within_m: float) -> int:
    best, least_m2 = -1, within_m**2
    for row in range(count):
        distance_m2 = (rows[row, X] - x_m) ** 2 + (rows[row, Y] - y_m) ** 2
        if distance_m2 < least_m2:
            best, least_m2 = row, distance_m2
    return best


@kernel
def update_tracks(
    ranges_m: Matrix,
    views: Matrix,
    newest: int,
    reach_m: float,
    elapsed_s: float,
    tracks: OutMatrix,
    count: int,
    clusters: OutMatrix,
    centres: OutMatrix,
) -> int:
    """Take the newest of the recent scans into the first `count` tracks, and count them anew.

    `clusters` and `centres` are scratch space, of four and three columns.
    """
    view, before = views[newest], count
    found = _find_clusters(ranges_m[newest], view, reach_m, clusters)
    for i in range(found):
        radius_m = max(_radius_m(clusters[i], view), USUAL_RADIUS_M if clusters[i, HIDDEN] else 0.0)
        centres[i, X], centres[i, Y] = _centre(clusters[i], view, radius_m)
        centres[i, 2] = radius_m
    for row in range(count):
        _predict(tracks[row], elapsed_s)
    for i in range(found):
        cluster, x_m, y_m, radius_m = clusters[i], centres[i, X], centres[i, Y], centres[i, 2]
        sigma_m = (0.012 + 0.3 * cluster[NEAREST_M] * abs(view[STEP_RAD])) * (3 if cluster[HIDDEN] else 1)
        row = _nearest_row(tracks, before, x_m, y_m, MATCH_M)
        if row >= 0 and _nearest_row(centres, found, tracks[row, X], tracks[row, Y], MATCH_M) == i:
            track = tracks[row]
            if not cluster[HIDDEN]:
                track[RADIUS] += 0.2 * (radius_m - track[RADIUS])
                sigma_m += abs(radius_m - track[RADIUS]) / 2  # two that pass each other look like one
            x_m, y_m = _centre(cluster, view, track[RADIUS])
            _correct(track, x_m, y_m, sigma_m, elapsed_s)
            fast = track[VX] ** 2 + track[VY] ** 2 > MOVING_MPS**2
            moved = fast and _has_moved(track, cluster, ranges_m, views, newest)
            track[PROOF] = min(max(track[PROOF] + (1.0 if moved else -DOUBT), 0.0), MAX_PROOF)
            if track[MARK_S] > MARK_AGE_S:
                _mark(track, cluster, ranges_m[newest], view)
        elif count < len(tracks):
            track, count = tracks[count], count + 1
            track[:] = 0.0
            track[X], track[Y], track[RADIUS], track[VAR_X], track[VAR_V] = (
                x_m,
                y_m,
                radius_m,
                sigma_m**2,
                1.0,
            )
            _mark(track, cluster, ranges_m[newest], view)
    kept = 0
    for row in range(count):
        track = tracks[row]
        if track[UNSEEN_S] < HOLD_S or (
            track[UNSEEN_S] < COAST_S
            and track[PROOF] > PROVEN
            and not _sees_through(ranges_m[newest], view, track[X], track[Y])
        ):
            for column in range(COLUMNS):
                tracks[kept, column] = track[column]
            kept += 1
    return kept


@kernel
def list_movers(tracks: Matrix, out: OutMatrix) -> int:
    """Copy the place, velocity and radius of each track that is proven to move, and count them."""
    count = 0
    for track in tracks:
        if track[PROOF] > PROVEN and track[VX] ** 2 + track[VY] ** 2 > MOVING_MPS**2:
            for column in range(RADIUS + 1):
                out[count, column] = track[column]
            count += 1
    return count
