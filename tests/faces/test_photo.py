import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps
from skimage import data

from faceage_dist.errors import InputError
from faceage_dist.faces.photo import SYNTHETIC_TAG, content_digest, decode_photo, encode_picture, read_photo

PORTRAIT = Image.fromarray(data.astronaut()[30:190, 160:288])
GREY = PORTRAIT.convert("L")


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def difference(photo, image):
    return np.abs(photo.pixels.astype(int) - np.asarray(image.convert("RGB"))).mean()


@pytest.mark.parametrize("format", ["JPEG", "HEIF", "WEBP", "AVIF", "PNG", "TIFF"])
@pytest.mark.parametrize(("orientation", "turn"), [(1, 0), (6, 90), (3, 180), (8, 270)])
def test_a_phone_photo_comes_out_upright(format, orientation, turn):
    exif = Image.Exif()
    exif[0x0112] = orientation
    quality = {} if format == "TIFF" else {"quality": 90}
    photo = decode_photo(saved(PORTRAIT.rotate(turn, expand=True), format, exif=exif.tobytes(), **quality), "me")
    assert difference(photo, PORTRAIT) < 4
    assert not photo.grey


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_malformed_tag_beside_the_orientation_does_no_harm(orientation):
    def jpeg(*tags):
        entries = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
        return saved(PORTRAIT, "JPEG", exif=b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4))

    turned, resolution_as_text = (0x0112, 3, 1, bytes([orientation])), (0x011A, 2, 3, b"72")
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(jpeg(turned))))
    assert difference(decode_photo(jpeg(turned, resolution_as_text), "me"), upright) == 0


@pytest.mark.parametrize(
    ("mode", "format", "tolerance"),
    [("RGBA", "PNG", 0), ("P", "PNG", 4), ("P", "GIF", 4), ("CMYK", "JPEG", 4), ("CMYK", "TIFF", 0), ("RGB", "BMP", 0)],
)
def test_colour_modes_give_the_plain_picture(mode, format, tolerance):
    image = PORTRAIT.quantize() if mode == "P" else PORTRAIT.convert(mode)
    assert difference(decode_photo(saved(image, format), "me"), PORTRAIT) <= tolerance


@pytest.mark.parametrize(
    ("image", "format"),
    [(GREY, "PNG"), (GREY.convert("LA"), "PNG"), (GREY.convert("RGB"), "PNG")]
    + [(Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257), format) for format in ("PNG", "TIFF", "PPM")]
    + [(Image.fromarray(np.asarray(GREY) / np.float32(255)), "TIFF")],
)
def test_grey_is_the_same_however_it_is_stored(image, format):
    photo = decode_photo(saved(image, format), "me")
    assert photo.grey
    assert content_digest(photo) == content_digest(decode_photo(saved(GREY, "BMP"), "other"))
    assert difference(photo, GREY) == 0


@pytest.mark.parametrize(
    ("dtype", "white"), [("uint16", 4095), ("int32", 255), ("int32", 2**31 - 1), ("float32", 1), ("float32", 65535)]
)
def test_deep_grey_is_read_at_the_depth_that_it_uses(dtype, white):
    levels = (np.asarray(GREY) / 255 * white).astype(dtype)
    if dtype == "float32":
        levels[0, :2] = 1.02 * white, np.nan
    assert difference(decode_photo(saved(Image.fromarray(levels), "TIFF"), "me"), GREY) < 0.1


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "HEIF"])
def test_grey_survives_lossy_colour_formats(format):
    assert decode_photo(saved(GREY.convert("RGB"), format), "me").grey


def test_one_coloured_spot_is_colour():
    image = GREY.convert("RGB")
    image.putpixel((5, 5), (200, 0, 0))
    assert not decode_photo(saved(image, "PNG"), "me").grey


def test_transparency_lies_on_white():
    image = Image.fromarray(np.array([[[9, 9, 90, 0], [0, 0, 0, 128], [9, 9, 90, 255]]], np.uint8))
    assert decode_photo(saved(image, "PNG"), "me").pixels.tolist() == [[[255] * 3, [127] * 3, [9, 9, 90]]]


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    stored = Image.merge("RGB", PORTRAIT.split()[::-1])
    assert difference(decode_photo(saved(stored, "PNG", icc_profile=swapped), "me"), PORTRAIT) < 1
    assert difference(decode_photo(saved(PORTRAIT, "PNG", icc_profile=b"broken"), "me"), PORTRAIT) == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_a_truncated_file_is_named(format):
    whole = saved(PORTRAIT, format)
    with pytest.raises(InputError, match=r"^cut\.jpg: .*truncated"):
        decode_photo(whole[: len(whole) * 2 // 3], "cut.jpg")


@pytest.mark.parametrize(("width", "height"), [(11_000, 11_000), (30_000, 30_000), (40_000, 10)])
def test_a_huge_picture_is_refused_from_its_header(width, height):
    small = saved(GREY, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + small[24:29]
    with pytest.raises(InputError, match=r"huge\.png: .*120 megapixels"):
        decode_photo(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:], "huge.png")


def test_files_that_are_no_photos_are_named(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "folder.jpg").mkdir()
    (tmp_path / "program.jpg").write_bytes(saved(PORTRAIT, "EPS"))
    causes = {"empty": "not a picture", "program": "not a picture", "folder": "directory", "absent": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=rf"{name}\.jpg: .*{cause}"):
            read_photo(tmp_path / f"{name}.jpg")


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "GIF"]), st.dictionaries(st.integers(0, 300), st.integers(0, 255)))
def test_damage_gives_a_photo_or_a_message(format, damage):
    content = bytearray(saved(PORTRAIT, format))
    for place, byte in damage.items():
        content[place] = byte
    try:
        pixels = decode_photo(bytes(content), "me").pixels
    except InputError as error:
        assert str(error).startswith("me: ")
    else:
        assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)


@pytest.mark.parametrize("image", [PORTRAIT, GREY])
def test_written_pictures_are_exact_and_tagged(image):
    written = Image.open(io.BytesIO(encode_picture(np.asarray(image.convert("RGB")), grey=image is GREY)))
    assert np.array_equal(written, image)
    assert written.info["Description"] == SYNTHETIC_TAG
    assert not written.getexif()
