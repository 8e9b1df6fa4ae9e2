"""PNG, JPEG and the like, which are decoded whole."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.formats.source import (
    MAX_CHUNK_PX,
    NOT_RGB,
    WHITE,
    Header,
    Level,
    Pixels,
    on_background,
    too_large,
)

FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "JPEG2000")
UM_PER_INCH = 25400


def load_image(path: Path, formats: tuple[str, ...] = FORMATS) -> Image.Image:
    """Decode a whole image of at most `MAX_CHUNK_PX`, telling bad content from a failing disk."""
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            path.open("rb") as stream,
        ):
            image = Image.open(stream, formats=formats)
            if image.width * image.height > MAX_CHUNK_PX:
                raise too_large(path)
            image.load()
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large(path) from None
    except Image.UnidentifiedImageError:
        raise SlideDefect("not a slide or an image in any known format") from None
    except (OSError, SyntaxError, ValueError) as error:
        if getattr(error, "errno", None):  # Pillow's own complaints about content carry none.
            raise
        raise SlideDefect(f"corrupt image: {error}") from error
    return image


class PlainSource:
    def __init__(self, path: Path) -> None:
        image = load_image(path)
        if image.mode not in ("RGB", "RGBA", "P"):
            raise SlideDefect(NOT_RGB)
        if image.has_transparency_data:
            self._pixels = on_background(np.asarray(image.convert("RGBA")), WHITE)
        else:
            self._pixels = np.asarray(image.convert("RGB") if image.mode == "P" else image)
        dpi_x, dpi_y = image.info.get("dpi", (0, 0))
        self.header = Header(
            format=str(image.format).lower(),
            levels=(Level(*image.size, 1.0, *image.size),),
            mpp=(UM_PER_INCH / float(dpi_x), UM_PER_INCH / float(dpi_y)) if dpi_x and dpi_y else None,
            icc_profile=image.info.get("icc_profile"),
        )

    def chunk(self, level: int, column: int, row: int) -> Pixels:
        return self._pixels

    def close(self) -> None:
        """The file was closed once it was decoded."""
