"""Made-up drives, written as CARMEN logs."""

import numpy as np

from lexcore.motion.poses import compose


def drive(scans=30, beams=181, seed=0):
    """Ranges, with some that met nothing, and the robot's poses."""
    rng = np.random.default_rng(seed)
    ranges = rng.uniform(0.3, 3, (scans, beams)).round(2)
    ranges[rng.random(ranges.shape) < 0.1] = np.inf
    headings = 2.5 + np.cumsum(rng.uniform(0, 0.1, scans))
    places = np.cumsum(0.07 * np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)
    return ranges.astype(np.float32), np.column_stack([places, headings]).round(6)


def line(ranges, robot, time=0.0, *, laser=None, tag="FLASER", no_return="81.83", fan=None):
    readings = " ".join(no_return if np.isinf(each) else f"{each:.2f}" for each in ranges)
    poses = " ".join(f"{each:.6f}" for each in (*(robot if laser is None else laser), *robot))
    tail = f"{time:.6f} host 0.5"
    if not tag.startswith("ROBOT"):
        return f"{tag} {len(ranges)} {readings} {poses} {tail}\n"
    start, step = fan or (-np.pi / 2, np.pi / (len(ranges) - 1))
    header = f"{tag} 0 {start} 3.14 {step} 50.0 0.1 0 {len(ranges)}"
    return f"{header} {readings} 2 7 9 {poses} 0.1 0 0.5 0.3 1e+06 {tail}\n"


def lines(ranges, poses, mount=(0, 0, 0), **options):
    lasers = compose(poses, np.array(mount, float))
    return [
        line(scan, pose, 100 + row / 5, laser=lasers[row], **options)
        for row, (scan, pose) in enumerate(zip(ranges, poses, strict=True))
    ]
