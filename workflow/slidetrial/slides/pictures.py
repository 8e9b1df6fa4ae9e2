"""Pictures for people to check by eye: tissue overlays and contact sheets."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from slidetrial.files import replacing
from slidetrial.slides.formats.source import Pixels
from slidetrial.slides.overview import Overview
from slidetrial.slides.tissue import Tissue

OUTLINE_COLOUR = (0, 160, 70)
CAPTION_PX = 18


def fitted(pixels: Pixels, side_px: int) -> Pixels:
    """A copy, shrunk if need be to fit a square."""
    scale = min(1, side_px / max(pixels.shape[:2]))
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def tissue_overlay(overview: Overview, tissue: Tissue, side_px: int = 768) -> Pixels:
    """The slide with its tissue outlined in green, and all that is left out dimmed."""
    picture = fitted(overview.pixels, side_px)
    share = cv2.resize(tissue.mask.view(np.uint8) * 255, picture.shape[1::-1], interpolation=cv2.INTER_AREA)
    kept = (share > 127).view(np.uint8)
    rim = cv2.dilate(kept, np.ones((3, 3), np.uint8)) > kept
    picture = np.where(kept[..., None], picture, picture - picture // 6)
    picture[rim] = OUTLINE_COLOUR
    return picture


def contact_sheet(pictures: Sequence[tuple[str, Pixels]], columns: int = 6, cell_px: int = 256) -> Pixels:
    """Pictures in rows, each under its caption."""
    columns = max(1, min(columns, len(pictures)))
    pitch_x, pitch_y = cell_px + 4, cell_px + CAPTION_PX + 4
    sheet = Image.new("RGB", (columns * pitch_x, max(1, ceil(len(pictures) / columns)) * pitch_y), "white")
    for place, (caption, pixels) in enumerate(pictures):
        cell = Image.new("RGB", (cell_px, cell_px + CAPTION_PX), "white")
        ImageDraw.Draw(cell).text((2, 2), caption, fill="black", font_size=CAPTION_PX - 6)
        cell.paste(Image.fromarray(fitted(pixels, cell_px)), (0, CAPTION_PX))
        sheet.paste(cell, (place % columns * pitch_x, place // columns * pitch_y))
    return np.asarray(sheet)


def save_picture(path: Path, pixels: Pixels) -> None:
    """Write a PNG or a JPEG, as the suffix says."""
    with replacing(path) as temporary:
        Image.fromarray(pixels).save(temporary, quality=85, compress_level=3)
