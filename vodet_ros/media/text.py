"""Text as pixels, in any script. OpenCV's own fonts stop at ASCII."""

import functools
import unicodedata
from contextlib import suppress

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
from font_roboto import RobotoMedium

from vodet_ros.core.arrays import Array

_FONTS = (RobotoMedium, "DejaVuSans.ttf", "NotoSansCJK-Regular.ttc", "DroidSansFallbackFull.ttf", "wqy-microhei.ttc")
"""Roboto has Latin, Greek and Cyrillic. Pillow looks for the others among the system's fonts."""
_NO_CHARACTER = "\U0010ffff"


@functools.lru_cache(512)  # ids never come again, so it is soon full, and a larger one looks like a leak
def ink(text: str, size: int) -> Array:
    """How much of each pixel the text covers, from 0 to 255, with a margin on either side. All have one height.

    A text that no font has is written as its escapes, so that two names never look alike.
    """
    text = " ".join(unicodedata.normalize("NFC", text).split())
    fonts = (font for name in _FONTS if (font := _font(name, size)))
    font = next((font for font in fonts if text.isascii() or all(_has(font, letter) for letter in text)), None)
    if font is None:
        return ink(text.encode("ascii", "backslashreplace").decode(), size)
    margin = max(1, size // 6)
    canvas = PIL.Image.new("L", (round(font.getlength(text)) + 2 * margin, size + size // 4))
    PIL.ImageDraw.Draw(canvas).text((margin, size - size // 12), text, 255, font, anchor="ls")
    return np.asarray(canvas)


@functools.lru_cache(64)
def _font(name: str, size: int) -> PIL.ImageFont.FreeTypeFont | None:
    with suppress(OSError):
        return PIL.ImageFont.truetype(name, size)
    return None


def _has(font: PIL.ImageFont.FreeTypeFont, letter: str) -> bool:
    """A font draws one and the same shape for all that it lacks."""
    return letter == " " or bytes(font.getmask(letter)) != bytes(font.getmask(_NO_CHARACTER))
