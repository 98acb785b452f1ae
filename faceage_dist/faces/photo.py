"""Photo files as cameras, phones and scanners save them, to and from upright 8-bit sRGB pixels."""

import hashlib
import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, PngImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from faceage_dist.errors import InputError

MAX_PIXELS = 120_000_000
MAX_SIDE = 32_000  # OpenCV's remap stops at 32,766
MAX_PHOTO_BYTES = 1 << 30
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "jpg jpeg jfif png webp heic heif avif tif tiff bmp gif ppm pgm".split()  # noqa: SIM905
)
SYNTHETIC_TAG = "Synthetic picture made by faceage: not a photograph"

# Pillow knows more, but hands some of them (EPS) to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
# Lossy formats leave a grey picture's channels a level or two apart.
_GREY_SPREAD = 3
_DEEP_WHITES = tuple(2**bits - 1 for bits in (8, 10, 12, 16, 24, 31))
_FLOAT_OVERSHOOT = 2
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is checked instead


@dataclass(frozen=True)
class Photo:
    """Upright uint8 RGB `pixels` (H, W, 3), whether they are `grey`, and the `name` that messages use."""

    pixels: np.ndarray
    grey: bool
    name: str
    opacity: np.ndarray | None = None
    """(H, W) uint8, if the file has transparency. `pixels` are then laid on white."""


def read_file(path: str | Path, max_bytes: int) -> bytes:
    """The bytes of a user's file, or an InputError that says why not."""
    try:
        with Path(path).open("rb") as file:
            if Path(path).stat().st_size > max_bytes:
                raise InputError(f"{path}: the file is over the limit of {max_bytes >> 20:,} MiB")
            # A bounded read reserves all of its bound, so only a pipe, whose size is unknown, gets one.
            return file.read(-1 if Path(path).is_file() else max_bytes)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: can't be read ({getattr(error, 'strerror', error)})") from error


def read_photo(path: str | Path) -> Photo:
    return decode_photo(read_file(path, MAX_PHOTO_BYTES), str(path))


def decode_photo(data: bytes, name: str) -> Photo:
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
                raise Image.DecompressionBombError
            upright = _upright(image)
            pixels = np.array(_to_srgb(upright))
            opacity = np.array(upright.convert("RGBA").getchannel("A")) if upright.has_transparency_data else None
    except Image.DecompressionBombError:
        limit = f"{MAX_PIXELS // 10**6} megapixels or {MAX_SIDE:,} pixels a side"
        raise InputError(f"{name}: the picture is over the limit of {limit}; scale it down") from None
    except UnidentifiedImageError:
        raise InputError(f"{name}: not a picture in a known format ({', '.join(_FORMATS)})") from None
    except Exception as error:  # each decoder has its own errors for damaged data
        raise InputError(f"{name}: the picture is damaged or truncated ({str(error).strip()})") from error
    return Photo(pixels, is_grey(pixels), name, opacity)


def _upright(image: Image.Image) -> Image.Image:
    """Pillow's exif_transpose also rewrites the other tags, and fails on any that is malformed."""
    image.load()  # which turns a TIFF, and drops its tag
    turn = _TO_UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips deep greys to white
        image = _to_8_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    if profile and image.mode in ("RGB", "CMYK"):
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if "sRGB" not in ImageCms.getProfileDescription(source):
                image = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), image.mode, "RGB").apply(image)
        except (OSError, ImageCms.PyCMSError):
            pass  # viewers, too, show a picture with a broken profile as it is
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Files seldom say how much of their depth they use, so white is the lowest usual one that holds the picture."""
    levels = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    whites, room = ((1, *_DEEP_WHITES), _FLOAT_OVERSHOOT) if image.mode == "F" else (_DEEP_WHITES, 1)
    lightest = levels.max()
    white = next((white for white in whites if lightest <= white * room), lightest)
    return Image.fromarray(np.rint(levels * (255 / white)).clip(0, 255).astype(np.uint8))


def is_grey(pixels: np.ndarray) -> bool:
    """Whether RGB pixels hold no colour. A sparse sample settles it for nearly every colour photo."""
    return all(
        np.abs(np.subtract(sample[..., channel], sample[..., 1], dtype=np.int16)).max() <= _GREY_SPREAD
        for sample in (pixels[::16, ::16], pixels)
        for channel in (0, 2)
    )


def content_digest(photo: Photo) -> str:
    """A hash of the pixels: the same under any file name, metadata or lossless format."""
    return array_digest(photo.pixels)


def array_digest(values: np.ndarray) -> str:
    digest = hashlib.sha256(str(values.shape).encode())
    digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()[:32]


def encode_picture(pixels: np.ndarray, grey: bool) -> bytes:
    """A PNG that is tagged as synthetic and holds nothing of the input's metadata."""
    image = Image.fromarray(pixels)
    tags = PngImagePlugin.PngInfo()
    tags.add_text("Software", "faceage")
    tags.add_text("Description", SYNTHETIC_TAG)
    buffer = io.BytesIO()
    (image.convert("L") if grey else image).save(buffer, "PNG", pnginfo=tags, compress_level=1)
    return buffer.getvalue()
