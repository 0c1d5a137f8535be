"""The 19 ImageNet-C corruptions against imagecorruptions-imaug and albumentations, on one thread.

`--page` adds a 2550×3300 page. `--others` instead holds every other built-in noise against the slowest of the 19.
"""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "NO_ALBUMENTATIONS_UPDATE"):
    os.environ[variable] = "1"

import functools
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import albumentations as A
import cv2
import imagecorruptions
import skimage.data

import murkbench
from murkbench.noises.catalogue import NoiseCatalogue
from murkbench.noises.suites import suite_members
from murkbench.store.resolver import Resolver

SEVERITY = 3
# The transforms that give ImageNet-C's result, set to severity 3.
EQUIVALENTS = {
    "defocus_blur": A.Defocus(radius=(6, 6), alias_blur=(0.5, 0.5), p=1),
    "gaussian_noise": A.GaussNoise(std_range=(0.18, 0.18), p=1),
    "zoom_blur": A.ZoomBlur(max_factor=(1.21, 1.21), step_factor=(0.02, 0.02), p=1),
    "gaussian_blur": A.GaussianBlur(blur_limit=(19, 19), sigma_limit=(3, 3), p=1),
}


def milliseconds(contenders: list[Callable[[], object]], seconds: float) -> list[float]:
    """Median times after a warm-up. The contenders take turns, so that a busy moment slows them all."""
    times: list[list[float]] = [[] for _ in contenders]
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline or len(times[0]) < 4:
        for contender, own in zip(contenders, times, strict=True):
            start = time.perf_counter()
            contender()
            own.append(time.perf_counter() - start)
    return [1000 * median(own[1:]) for own in times]


def compare(width: int, height: int, seconds: float) -> None:
    image = cv2.resize(skimage.data.coffee(), (width, height), interpolation=cv2.INTER_CUBIC)
    print(f"\n{width}×{height}, severity {SEVERITY}, milliseconds")
    print(f"{'noise':18} {'murkbench':>10} {'reference':>10} {'albument.':>10} {'ours/best':>10}")
    ours_total = reference_total = worst = 0.0
    for name in imagecorruptions.get_corruption_names("all"):
        contenders = [
            functools.partial(murkbench.degrade, image, name, SEVERITY),
            functools.partial(imagecorruptions.corrupt, image, SEVERITY, name),
        ]
        if name in EQUIVALENTS:
            contenders.append(functools.partial(EQUIVALENTS[name], image=image))
        ours, *peers = milliseconds(contenders, seconds)
        ours_total, reference_total, worst = (
            ours_total + ours,
            reference_total + peers[0],
            max(worst, ours / min(peers)),
        )
        other = f"{peers[1]:.1f}" if len(peers) > 1 else ""
        print(f"{name:18} {ours:10.1f} {peers[0]:10.1f} {other:>10} {ours / min(peers):10.2f}", flush=True)
    print(f"{'all 19':18} {ours_total:10.1f} {reference_total:10.1f}")
    print(f"{reference_total / ours_total:.1f} times as fast; the closest takes {worst:.2f} of its best peer's time")


def others_against_the_slowest(width: int, height: int, rounds: int = 5) -> None:
    """By CPU time, with all noises taking turns. Each counts at its slowest level."""
    image = cv2.resize(skimage.data.coffee(), (width, height), interpolation=cv2.INTER_CUBIC)
    catalogue = NoiseCatalogue(Resolver(Path.cwd()))
    conditions = [each for name in suite_members("all", catalogue) for each in catalogue.conditions(name)]
    times: list[list[float]] = [[] for _ in conditions]
    for _ in range(rounds):
        for condition, own in zip(conditions, times, strict=True):
            start = time.process_time()
            condition.apply(image)
            own.append(1000 * (time.process_time() - start))
    slowest: dict[str, float] = {}
    for condition, own in zip(conditions, times, strict=True):
        slowest[condition.noise] = max(slowest.get(condition.noise, 0), median(own))
    standard = imagecorruptions.get_corruption_names("all")
    limit = max(standard, key=slowest.__getitem__)
    print(f"{width}×{height}, milliseconds; the slowest of the 19 is {limit}, at {slowest[limit]:.1f}")
    for name in sorted(slowest.keys() - standard, key=slowest.__getitem__, reverse=True):
        print(f"{name:18} {slowest[name]:6.1f} {slowest[name] / slowest[limit]:6.2f}")


if __name__ == "__main__":
    import sys

    cv2.setNumThreads(1)
    if "--others" in sys.argv:
        others_against_the_slowest(640, 480)
    else:
        compare(640, 480, seconds=1.5)
    if "--page" in sys.argv:
        compare(2550, 3300, seconds=0)
