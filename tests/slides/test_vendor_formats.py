"""Formats that only OpenSlide reads, written here from its descriptions of them, around a known picture."""

import json
import os
import shutil
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile

from slidetrial.errors import InputError
from slidetrial.slides.grid import tile_grid
from slidetrial.slides.heat_maps import qupath_origin, write_geojson
from slidetrial.slides.members import fingerprint, member_files, stamp
from slidetrial.slides.outlines import read_outlines
from slidetrial.slides.overview import read_overview
from slidetrial.slides.slide import open_slide
from slidetrial.slides.tissue import find_tissue

SIDE = 96
ACROSS, DOWN = 5, 4


@pytest.fixture
def part(picture):
    return picture[: DOWN * SIDE, : ACROSS * SIDE].copy()


def squares(pixels):
    return [square.copy() for row in np.vsplit(pixels, DOWN) for square in np.hsplit(row, ACROSS)]


def tiff(path, pixels, **options):
    tifffile.imwrite(path, pixels, tile=(SIDE, SIDE), photometric="rgb", metadata=None, **options)
    return path


def trestle(folder, pixels):
    description = "OverlapsXY=0 0;Background Color=ffffff;Objective Power=20"
    options = {"software": "MedScan v3", "description": description, "resolution": (0.5, 0.5)}
    return tiff(folder / "a.tif", pixels, **options)


def ventana(folder, pixels):
    xmp = b'<iScan Magnification="20" ScanRes="0.5"/>'
    tiff(folder / "a.bif", pixels[::4, ::4], description="Label Image", extratags=[(700, "B", len(xmp), xmp)])
    return tiff(folder / "a.bif", pixels, description="level=0 mag=20 quality=95", append=True)


def philips(folder, pixels):
    def attribute(name, content):
        return f'<Attribute Name="{name}">{content}</Attribute>'

    def array(kind, content):
        return f'<Array><DataObject ObjectType="{kind}">{content}</DataObject></Array>'

    spacing = attribute("DICOM_PIXEL_SPACING", '"0.0005" "0.0005"')
    levels = attribute("PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE", array("PixelDataRepresentation", spacing))
    scan = array("DPScannedImage", attribute("PIM_DP_IMAGE_TYPE", "WSI") + spacing + levels)
    xml = f'<DataObject ObjectType="DPUfsImport">{attribute("PIM_DP_SCANNED_IMAGES", scan)}</DataObject>'
    return tiff(folder / "a.tiff", pixels, software="Philips DP v1.0", description=xml)


def leica(folder, pixels):
    """The scan lies two squares from the left and one from the top of a larger collection."""
    height, width = pixels.shape[:2]
    xml = f"""<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
        <collection sizeX="{(width + 2 * SIDE) * 500}" sizeY="{(height + SIDE) * 500}"><image>
        <pixels><dimension sizeX="{width}" sizeY="{height}" r="0" ifd="0"/></pixels>
        <view sizeX="{width * 500}" sizeY="{height * 500}" offsetX="{2 * SIDE * 500}" offsetY="{SIDE * 500}"/>
        <scanSettings><objectiveSettings><objective>20</objective></objectiveSettings><illuminationSettings>
        <illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings>
        </image></collection></scn>"""
    return tiff(folder / "a.scn", pixels, description=xml, resolution=(2e4, 2e4), resolutionunit="centimeter")


def mirax(folder, pixels):
    """Nothing was scanned in the first two columns and the first row."""
    (folder / "a").mkdir()
    (folder / "a.mrxs").write_bytes(b"a preview")
    images = [imagecodecs.png_encode(square) for square in squares(pixels)]
    (folder / "a" / "Data0000.dat").write_bytes(b"".join(images))
    numbers, offset = [16, 0, 20, 0, 28, len(images), 0], 0  # Pointers that lead to one page of images.
    for place, image in enumerate(images):
        numbers += [(place // ACROSS + 1) * (ACROSS + 2) + place % ACROSS + 2, offset, len(image), 0]
        offset += len(image)
    (folder / "a" / "Index.dat").write_bytes(b"01.02abc" + struct.pack(f"<{len(numbers)}i", *numbers))
    settings = f"""[GENERAL] SLIDE_ID=abc IMAGENUMBER_X={ACROSS + 2} IMAGENUMBER_Y={DOWN + 1}
        OBJECTIVE_MAGNIFICATION=20 [HIERARCHICAL] HIER_COUNT=1 NONHIER_COUNT=1 NONHIER_0_NAME=none
        NONHIER_0_COUNT=1 INDEXFILE=Index.dat HIER_0_NAME=Slide~zoom~level HIER_0_COUNT=1
        HIER_0_VAL_0_SECTION=ZOOM [DATAFILE] FILE_COUNT=1 FILE_0=Data0000.dat [ZOOM] OVERLAP_X=0 OVERLAP_Y=0
        MICROMETER_PER_PIXEL_X=0.5 MICROMETER_PER_PIXEL_Y=0.5 IMAGE_FORMAT=PNG IMAGE_FILL_COLOR_BGR=16777215
        DIGITIZER_WIDTH={SIDE} DIGITIZER_HEIGHT={SIDE} IMAGE_CONCAT_FACTOR=0"""
    (folder / "a" / "Slidedat.ini").write_text("\n".join(settings.split()).replace("~", " "))
    return folder / "a.mrxs"


def dicom(folder, pixels):
    def element(tag, kind, value):
        if kind in ("US", "UL"):
            value = struct.pack("<H" if kind == "US" else "<I", value)
        elif kind == "SQ":
            value = struct.pack("<HHI", 0xFFFE, 0xE000, len(value)) + value
        elif kind != "OB":
            value = value.encode() + (b"\0" if kind == "UI" else b" ") * (len(value) % 2)
        size = struct.pack("<xxI" if kind in ("SQ", "OB") else "<H", len(value))
        return struct.pack("<HH", tag >> 16, tag & 0xFFFF) + kind.encode() + size + value

    whole_slide = "1.2.840.10008.5.1.4.1.1.77.1.6"
    meta = element(0x00020002, "UI", whole_slide) + element(0x00020010, "UI", "1.2.840.10008.1.2.1")
    spacing = element(0x00289110, "SQ", element(0x00280030, "DS", "0.0005\\0.0005"))
    body = [
        (0x00080008, "CS", "ORIGINAL\\PRIMARY\\VOLUME\\NONE"),
        (0x00080016, "UI", whole_slide),
        (0x00080018, "UI", "1.2.3.1"),
        (0x0020000E, "UI", "1.2.3"),
        (0x00209311, "CS", "TILED_FULL"),
        (0x00280002, "US", 3),
        (0x00280004, "CS", "RGB"),
        (0x00280006, "US", 0),
        (0x00280008, "IS", str(ACROSS * DOWN)),
        (0x00280010, "US", SIDE),
        (0x00280011, "US", SIDE),
        (0x00280100, "US", 8),
        (0x00280101, "US", 8),
        (0x00280102, "US", 7),
        (0x00280103, "US", 0),
        (0x00480006, "UL", pixels.shape[1]),
        (0x00480007, "UL", pixels.shape[0]),
        (0x52009229, "SQ", spacing),
        (0x7FE00010, "OB", np.array(squares(pixels)).tobytes()),
    ]
    start = bytes(128) + b"DICM" + element(0x00020000, "UL", len(meta)) + meta
    (folder / "IM0001").write_bytes(start + b"".join(element(*item) for item in body))
    return folder / "IM0001"


@pytest.mark.parametrize("write", [trestle, ventana, philips, leica, mirax, dicom])
def test_the_picture_comes_back_in_its_place_and_on_white(write, tmp_path, part, whole):
    path = write(tmp_path, part)
    left, top = (2 * SIDE, SIDE) if write in (leica, mirax) else (0, 0)
    with open_slide(path) as slide:
        assert (slide.header.format, slide.header.bounds) == (write.__name__, (left, top))
        assert slide.mpp == pytest.approx(0.5)
    np.testing.assert_array_equal(
        whole(path), np.pad(part, [(top, 0), (left, 0), (0, 0)], constant_values=255)
    )


def test_what_was_not_scanned_is_not_tissue(tmp_path, part):
    with open_slide(mirax(tmp_path, part)) as slide:
        grid = tile_grid(slide, find_tissue(read_overview(slide)), SIDE, 0.5)
    assert len(grid) == ACROSS * DOWN
    assert grid.xy.min(axis=0).tolist() == [2 * SIDE, SIDE]


def test_each_outline_format_has_its_own_origin(tmp_path, part):
    ring = [[0, 0], [10, 0], [10, 20], [0, 20]]
    corners = "".join(f'<Coordinate Order="{i}" X="{x}" Y="{y}"/>' for i, (x, y) in enumerate(ring))
    files = {
        "qupath": json.dumps({"type": "Polygon", "coordinates": [ring]}),
        "histomics": json.dumps({"elements": [{"type": "polyline", "closed": True, "points": ring}]}),
        "asap": f"""<ASAP_Annotations><Annotations><Annotation Type="Polygon"><Coordinates>{corners}
            </Coordinates></Annotation></Annotations></ASAP_Annotations>""",
    }
    with open_slide(mirax(tmp_path, part)) as slide:
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        corner = {name: read_outlines(tmp_path / name, slide)[""].bounds[:2] for name in files}
        write_geojson(tmp_path / "heat.geojson", [[300, 200]], 50, [1], "score", qupath_origin(slide))
        assert read_outlines(tmp_path / "heat.geojson", slide)[""].bounds == (300, 200, 350, 250)
    assert corner == {"qupath": (2 * SIDE, SIDE), "histomics": (2 * SIDE, SIDE), "asap": (0, 0)}


def test_every_member_is_watched_and_no_name_is(tmp_path, part):
    path = mirax(tmp_path, part)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert fingerprint(shutil.copy(path, tmp_path / "b.mrxs")) == fingerprint(path)
    before, member = stamp(path), tmp_path / "a" / "Data0000.dat"
    member.write_bytes(member.read_bytes()[::-1])
    os.utime(member, (0, 0))
    assert stamp(path) != before
    assert fingerprint(path) != fingerprint(tmp_path / "b.mrxs")


def test_a_mirax_file_without_its_folder_is_bad_input(tmp_path, part):
    path = mirax(tmp_path, part)
    shutil.rmtree(tmp_path / "a")
    with pytest.raises(InputError, match=r"Slidedat\.ini: There is no such file"), open_slide(path):
        pass


def test_the_members_of_dicom_and_vms(tmp_path, part):
    path = dicom(tmp_path, part)
    other = shutil.copy(path, tmp_path / "IM0002")
    index = tmp_path / "a.vms"
    index.write_text("[Virtual Microscope Specimen]\nImageFile=1.jpg\nImageFile(1,0)=2.jpg\nMacroImage=m.jpg")
    (tmp_path / "1.jpg").touch()
    with pytest.raises(InputError, match=r"2\.jpg"):
        member_files(index)
    (tmp_path / "2.jpg").touch()
    assert [file.name for file in member_files(index)] == ["a.vms", "1.jpg", "2.jpg"]
    assert member_files(path) == [path, other]
