"""A noise's pixels may change only with its version, which is what makes stored results stale.

After raising a version, record the new pixels with `python tests/noises/test_versions.py`.
"""

import json
import os
import platform
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from murkbench.images import pixel_digest
from murkbench.noises.catalogue import NoiseCatalogue
from murkbench.noises.restorations import RESTORATIONS
from murkbench.store.keys import key_of
from murkbench.store.resolver import Resolver

RECORD = Path(__file__).with_name("versions.json")
CATALOGUE = NoiseCatalogue(Resolver(Path.cwd()))
# Each restoration, with a noise that gives it something to do.
RESTORED = {"denoise": "gaussian_noise", "deblur": "gaussian_blur", "normalize": "contrast", "rectify": "perspective"}
NAMES = [*CATALOGUE.names(), *RESTORATIONS]


def scene():
    rows, columns = np.mgrid[:72, :96]
    return np.stack([rows * 3 + columns, (rows // 9 + columns // 12) % 2 * 200 + 20, rows * columns % 256], -1).astype(
        np.uint8
    )


class PlainSurrogate:
    """Real gradients differ in their last bits between processors, so this pins what the attack is given."""

    def attack(self, clean, start, low, high, strides):
        return np.clip(start + sum(strides) * (-1.0) ** np.arange(3), low, high).astype(np.uint8)


def outputs(noise):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("murkbench.noises.adversarial._load", lambda _: PlainSurrogate())
        patch.setattr("murkbench.store.hub.resolve_commit", lambda *_: "0" * 40)
        conditions = NoiseCatalogue(Resolver(Path.cwd())).conditions(RESTORED.get(noise, noise))
        if noise in RESTORATIONS:
            conditions = [replace(each, restoring=CATALOGUE.restoration(noise, None)) for each in conditions]
        image = scene() // 4 + 190 if noise == "rectify" else scene()
        return conditions, [condition.apply(image) for condition in conditions]


def describe(noise):
    """Filters round differently on other processors, so there only coarse projections can be compared."""
    conditions, images = outputs(noise)
    signs = np.random.RandomState(0).choice([-1, 1], (2, scene().size))
    sketch = [[image.mean(), *(signs @ image.ravel() / image.size**0.5)] for image in images]
    return {
        "keys": key_of([condition.key for condition in conditions]),
        "pixels": key_of([pixel_digest(image) for image in images]),
        "sketch": np.round(sketch, 2).ravel().tolist(),
    }


def has_avx2():
    cpuinfo = Path("/proc/cpuinfo")
    return platform.machine() == "x86_64" and cpuinfo.exists() and "avx2" in cpuinfo.read_text()


@pytest.mark.parametrize("noise", NAMES)
def test_pixels_change_only_with_the_version(noise):
    recorded, current = json.loads(RECORD.read_text())[noise], describe(noise)
    assert current["keys"] == recorded["keys"], "the keys changed; if the version was raised, record again"
    assert current["sketch"] == pytest.approx(recorded["sketch"], abs=1), "other pixels: raise the version"
    if has_avx2():
        assert current["pixels"] == recorded["pixels"], "other pixels: raise the version"


@pytest.mark.slow
@pytest.mark.parametrize("instructions", ["avx2", "avx512"])
def test_pixels_are_the_same_on_a_clusters_older_and_newer_nodes(instructions):
    """OpenCV picks its code by the processor, unless it is told which."""
    command = [sys.executable, "-m", "pytest", "--quiet", "-m", "not slow", __file__]
    result = subprocess.run(command, env=os.environ | {"OPENCV_IPP": instructions}, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.slow
def test_a_job_gives_a_photo_the_same_pixels_on_older_and_newer_nodes():
    """A photo is large enough to be filtered in tiles, and to show a rare difference in rounding."""
    program = (
        "import cv2, skimage.data, test_versions as t; cv2.setNumThreads(1); t.scene = skimage.data.coffee\n"
        "for noise in t.NAMES: print(noise, *map(t.pixel_digest, t.outputs(noise)[1]))"
    )
    older, newer = (
        subprocess.check_output(
            [sys.executable, "-c", program], cwd=RECORD.parent, env=os.environ | {"OPENCV_IPP": instructions}, text=True
        ).splitlines()
        for instructions in ("avx2", "avx512")
    )
    assert len(older) == len(NAMES)
    assert older == newer


if __name__ == "__main__":
    old = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    new = {noise: describe(noise) for noise in NAMES}
    for noise in old.keys() & new.keys():
        if old[noise]["keys"] == new[noise]["keys"] and old[noise] != new[noise]:
            raise SystemExit(f"{noise} gives other pixels under the same key: raise its version first")
    RECORD.write_text("{\n" + ",\n".join(f' "{noise}": {json.dumps(entry)}' for noise, entry in new.items()) + "\n}\n")
