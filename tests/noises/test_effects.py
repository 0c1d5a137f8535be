"""Geometry, colour, overlays, documents and screens: each does what its name and its parameters say."""

import itertools
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from murkbench import MurkbenchError, degrade
from murkbench.analysis.strength import mean_squared_error, ssim
from murkbench.noises import layers
from murkbench.noises.catalogue import NoiseCatalogue
from murkbench.store.resolver import Resolver

CATALOGUE = NoiseCatalogue(Resolver(Path.cwd()))
GRADED = [
    name
    for name in CATALOGUE.names()
    if CATALOGUE.family(name) in ("geometry", "colour", "overlay", "documents") and len(CATALOGUE.levels(name)) == 5
]
WHITE = np.full((200, 300, 3), 255, np.uint8)


@pytest.fixture(scope="module")
def page():
    sheet = Image.new("RGB", (420, 300), "white")
    words = itertools.cycle("when the tide went out they found 27 shells and a quiz of 9 boxes".split())
    text = "\n".join(" ".join(itertools.islice(words, 9)) for _ in range(11))
    ImageDraw.Draw(sheet).text((20, 20), text, "black", ImageFont.load_default(19))
    return np.array(sheet)


def mark_at(x, y):
    """A black square of 401 px with a white mark this far right of and below its centre."""
    image = np.zeros((401, 401, 3), np.uint8)
    image[197 + y : 204 + y, 197 + x : 204 + x] = 255
    return image


def place_of(plane):
    return [np.average(axis, weights=plane) - 200 for axis in np.indices(plane.shape)][::-1]


@pytest.mark.parametrize("noise", GRADED)
def test_each_level_is_stronger_than_the_last_on_a_photo_and_on_a_page(photo, page, noise):
    for image in (photo, page):
        levels = [[degrade(image, noise, level, seed) for seed in (0, 1)] for level in range(1, 6)]
        errors = [0] + [np.mean([mean_squared_error(image, each) for each in level]) for level in levels]
        assert (np.diff(errors) > 0).all(), errors
        assert ssim(image, levels[0][0]) > ssim(image, levels[-1][0])


@pytest.mark.parametrize(
    ("noise", "params", "expected"),
    [
        # (100 cos 30° + 50 sin 30°, 100 sin 30° - 50 cos 30°), and to fit that over cos 30° + sin 30°.
        ("rotation", {"angle": 30, "clockwise": True, "crop": True}, (111.60, 6.70)),
        ("rotation", {"angle": 30, "clockwise": True}, (81.70, 4.90)),
        ("rotation", {"angle": 90, "clockwise": False}, (-50, -100)),
        ("shear", {"angle": 45, "clockwise": True, "crop": True}, (150, -50)),
        ("shear", {"angle": 45, "clockwise": False}, (25, -25)),
        ("scale", {"factor": 0.5}, (50, -25)),
        ("scale", {"factor": 1.5}, (150, -75)),
        # r (1 + r²) = 0.3943, the mark's radius in half diagonals, at r = 0.3510.
        ("lens_distortion", {"bend": 1}, (89.03, -44.52)),
        ("horizontal_flip", None, (-100, -50)),
        ("vertical_flip", None, (100, 50)),
    ],
)
def test_a_mark_lands_where_the_geometry_says(noise, params, expected):
    assert place_of(degrade(mark_at(100, -50), noise, params)[..., 0]) == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("noise", ["rotation", "shear", "lens_distortion"])
def test_no_corner_leaves_the_frame(noise):
    corners = np.zeros_like(WHITE)
    for rows, columns in itertools.product((np.s_[:8], np.s_[-8:]), repeat=2):
        corners[rows, columns] = 255
    bright = (degrade(corners, noise, 5)[..., 0] > 100).view(np.uint8)
    assert cv2.connectedComponents(bright)[0] == 1 + 4


@pytest.mark.parametrize("noise", ["rotation", "scale", "lens_distortion", "turbulence", "folds"])
def test_the_tiles_of_a_warp_leave_no_seam(photo, noise, monkeypatch):
    whole = degrade(photo, noise, 5)
    monkeypatch.setattr(layers, "_TILE", 37)
    assert np.abs(degrade(photo, noise, 5).astype(int) - whole).max() <= 1


def test_swapped_blocks_moves_whole_blocks_and_levels_nest():
    numbered = np.arange(64, dtype=np.uint8).reshape(8, 8).repeat(5, 0).repeat(7, 1)[..., None].repeat(3, 2)
    few, many = (degrade(numbered, "swapped_blocks", level) for level in (1, 4))
    assert [(each != numbered).mean() for each in (few, many)] == [4 / 64, 32 / 64]
    assert np.array_equal(np.sort(many, None), np.sort(numbered, None))
    assert np.array_equal(many[few != numbered], few[few != numbered])


def test_downsampling_aliases_fine_lines_and_upsampling_averages_them():
    lines = WHITE.copy()
    lines[:, ::2] = 0
    assert set(np.unique(degrade(lines, "downsampling", {"factor": 2}))) in ({0}, {255})
    assert set(np.unique(degrade(lines, "upsampling", {"factor": 2}))) <= {127, 128}


def test_resampling_can_send_the_other_size():
    assert degrade(WHITE, "downsampling", {"factor": 4, "keep_size": False}).shape == (50, 75, 3)
    assert degrade(WHITE, "upsampling", {"factor": 2, "keep_size": False}).shape == (400, 600, 3)
    with pytest.raises(MurkbenchError, match="30,000×20,000"):
        degrade(WHITE, "upsampling", {"factor": 100, "keep_size": False})


@pytest.mark.parametrize(
    ("noise", "params", "expected"),
    [
        ("greyscale", None, [124] * 3),  # 0.299 × 200 + 0.587 × 100 + 0.114 × 50
        ("inversion", None, [55, 155, 205]),
        ("posterize", {"tones": 4}, [170, 85, 85]),
        ("colour_cast", {"strength": 0.5, "hue": 120}, [100, 100, 25]),
        # Twice the light is 2^(1/2.2) = 1.37 times the value, and the stray light is 0.0036.
        ("overexposure", {"stops": 1}, [255, 138, 70]),
    ],
)
def test_a_colour_becomes_the_one_worked_by_hand(noise, params, expected):
    assert degrade(np.full((4, 4, 3), (200, 100, 50), np.uint8), noise, params)[0, 0].tolist() == expected


def test_chromatic_shift_moves_red_and_blue_apart_and_leaves_green():
    shifted = degrade(mark_at(0, 0), "chromatic_shift", {"shift": 0.02})
    red, green, blue = (complex(*place_of(plane)) for plane in cv2.split(shifted))
    assert (abs(red), abs(green), abs(red + blue)) == pytest.approx((8.02, 0, 0), abs=0.05)


def test_scan_lines_darken_every_other_band_of_rows():
    lined = degrade(WHITE[:, :200], "scan_lines", {"darkness": 0.8, "lines": 50})
    assert (lined == np.tile([51, 51, 255, 255], 50)[:, None, None]).all()


@pytest.mark.parametrize("noise", ["scribbles", "text_overlay", "stains"])
def test_a_higher_level_covers_what_a_lower_one_does(noise):
    grey = WHITE - 100
    low, high = ((degrade(grey, noise, level) != grey).any(axis=2) for level in (1, 5))
    assert 0 < low.mean() < high.mean() < 0.6 and high[low].mean() > 0.99


@pytest.mark.parametrize(("noise", "params"), [("watermark", {"opacity": 1}), ("text_overlay", {"words": 3})])
def test_the_text_is_the_users_and_one_that_the_font_lacks_is_refused(noise, params):
    first, second = (degrade(WHITE, noise, params | {"text": text}) for text in ("cat", "dog"))
    assert not np.array_equal(first, second)
    for text in ("猫", " ", "two\nlines"):
        with pytest.raises(MurkbenchError, match="text: give one line of ASCII"):
            degrade(WHITE, noise, params | {"text": text})


def test_a_fax_has_black_and_white_dots_of_its_resolution(photo):
    sent = degrade(photo, "fax", {"resolution": 100, "bad_lines": 0, "dpi": 400})
    assert set(np.unique(sent)) == {0, 255}
    assert np.array_equal(sent, sent[::4, ::4].repeat(4, 0).repeat(4, 1))


def test_bleed_through_shows_the_print_mirrored():
    front = WHITE.copy()
    front[:, 20:60] = 0
    seen = degrade(front, "bleed_through", {"strength": 0.4})
    assert seen[100, [40, 150, 260], 0].tolist() == [0, 255, 153]


def test_stains_cover_their_share_in_brown():
    stained = degrade(WHITE, "stains", {"area": 0.3, "darkness": 0.5})
    wet = stained[(stained != 255).any(axis=2)]
    assert len(wet) / WHITE[..., 0].size == pytest.approx(0.3, abs=0.01)
    assert (np.diff(wet.mean(axis=0)) < -10).all()


def test_low_ink_loses_its_share_of_ink_and_leaves_paper_alone():
    assert np.array_equal(degrade(WHITE, "low_ink", 5), WHITE)
    faded = [degrade(255 - WHITE, "low_ink", {"loss": 0.4}, seed).mean() for seed in range(8)]
    assert np.mean(faded) / 255 == pytest.approx(0.4, abs=0.03)


def test_a_messaging_app_sends_a_jpeg_and_each_forward_loses_more(photo):
    once, thrice = (degrade(photo, "messaging_app", {"side": 999, "quality": 50, "forwards": n}) for n in (1, 3))
    assert np.array_equal(once, degrade(photo, "jpeg_compression", {"quality": 50}))
    assert mean_squared_error(photo, thrice) > 1.2 * mean_squared_error(photo, once)


def test_the_noises_of_paper_take_a_rendered_pages_dpi():
    for noise in ("photocopy", "fax", "bleed_through", "stains", "low_ink"):
        (condition,) = CATALOGUE.conditions(noise, [3])
        assert condition.at_dpi(200).params.endswith("dpi=200") and condition.at_dpi(200).key != condition.key
