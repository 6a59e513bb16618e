"""The colour spaces and masks of a PDF's images."""

from typing import Any

import pikepdf
from pikepdf import Name

_CHANNELS = {"/DeviceGray": 1, "/CalGray": 1, "/DeviceRGB": 3, "/CalRGB": 3, "/DeviceCMYK": 4}
_DEVICE_SPACES = {1: "/DeviceGray", 3: "/DeviceRGB", 4: "/DeviceCMYK"}


def obstacle(image: pikepdf.Object) -> str | None:
    """Why this image must stay as it is, if it must."""
    if not isinstance(image, pikepdf.Stream):
        return "it is inline in the page's content"
    if isinstance(image.get("/Mask"), pikepdf.Array):
        return "its transparency is keyed to exact colours"
    if "/Matte" in image.get("/SMask", {}) or image.get("/SMaskInData"):
        return "its transparency is mixed into its colours"
    if not channels_of(colour_space(image)):
        return "its colours are not grey, RGB or CMYK"
    return None


def colour_space(image: pikepdf.Object) -> Any:
    """The space of the image's colours, behind any palette. None for masks and some JPEG 2000."""
    space = image.get("/ColorSpace")
    return space[1] if family(space) == "/Indexed" else space  # type: ignore[index]


def channels_of(space: Any) -> int | None:
    if space is None:
        return 1
    return int(space[1].N) if family(space) == "/ICCBased" else _CHANNELS.get(family(space))


def family(space: Any) -> str:
    return str(space[0] if isinstance(space, pikepdf.Array) else space)


def masks_of(image: pikepdf.Object) -> list[pikepdf.Object]:
    return [mask for key in ("/Mask", "/SMask") if isinstance(mask := image.get(key), pikepdf.Stream)]


def new_space(pdf: pikepdf.Pdf, channels: int, icc: bytes | None) -> Any:
    return [Name.ICCBased, pdf.make_stream(icc, N=channels)] if icc else Name(_DEVICE_SPACES[channels])


def renew_space(pdf: pikepdf.Pdf, image: pikepdf.Object, channels: int, bits: int, icc: bytes | None) -> None:
    """Give the image the space for its new samples. A palette gives way to the space behind it."""
    if image.get("/ImageMask"):
        return
    space = colour_space(image)
    old_channels = channels_of(space) if space is not None else None
    if old_channels == channels:
        image.ColorSpace = space
    elif (old_channels, channels) == (3, 1) and space != Name.DeviceRGB and bits <= 8:
        # The palette held only greys, whose tones depend on the space.
        greys = bytes(level for level in range(0, 256, 255 if bits == 1 else 1) for _ in range(3))
        image.ColorSpace = [Name.Indexed, space, len(greys) // 3 - 1, greys]
    else:
        image.ColorSpace = new_space(pdf, channels, icc)
