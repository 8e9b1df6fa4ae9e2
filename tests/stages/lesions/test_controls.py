import numpy as np
import pytest
import shapely
from PIL import Image

from slidetrial.models.store import Store
from slidetrial.slides.control_tiles import Template
from slidetrial.slides.outlines.raster import area_on
from slidetrial.slides.tiles import read_blocks
from slidetrial.stages.controls.regions import BACKGROUND, LESION_FREE, Cutter, equally_many, specimen_of
from slidetrial.stages.imaging.scans import Archive, Scan
from slidetrial.study.lesion_settings import Controls
from slidetrial.study.load import load_study

TRAINED, SHUFFLED = "control model", "shuffled labels"


def statuses(answers):
    rows = answers.table("controls", "findings")
    return dict(
        zip(
            zip(rows["group"].str.removeprefix("region="), rows["subject"], strict=True),
            rows["status"],
            strict=True,
        )
    )


@pytest.fixture
def opened(tiny, write_study, tmp_path):
    tiny.write_slides(tmp_path, 8, tiny.Faults())
    archive = Archive(load_study(write_study(tiny.protocol())), Store(tmp_path / "store"))

    def specimen(n, mask=None):
        scan = Scan("s", f"image{n}.png", tiny.MPP, mask, str(n))
        return specimen_of(archive, archive.study.task, scan, f"image{n}.geojson" * (n % 2))

    return specimen


@pytest.mark.parametrize("margin_um", [0, 30, 60])
def test_no_tile_comes_within_the_margin_of_tissue_or_lesion(opened, tmp_path, margin_um):
    """Judged by the drawn colours, not by the masks and outlines that chose the tiles."""
    settings = Controls(tile_px=8, mpp=4, tiles=1024, margin_um=margin_um)
    for n in (1, 3, 5, 7):
        pixels = np.asarray(Image.open(tmp_path / f"image{n}.png"))
        with opened(n) as specimen:
            for region, forbidden in (
                (BACKGROUND, pixels[..., 1] < 220),
                (LESION_FREE, pixels[..., 0] < 160),
            ):
                grid = Cutter(specimen, specimen.lesions, settings, 0).grid(region)
                points = shapely.multipoints(np.argwhere(forbidden)[:, ::-1] + 0.5)
                gaps_um = 4 * shapely.distance(points, shapely.box(*grid.xy.T, *(grid.xy + 8).T))
                assert margin_um < gaps_um.min() < margin_um + 20
            assert all(block.tiles[..., 1].max() < 220 for block in read_blocks(specimen.slide, grid))


def test_tissue_outside_a_users_mask_is_not_background(opened, tmp_path):
    mask = np.zeros((128, 128), np.uint8)
    mask[50:78, 50:78] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    with opened(0, "mask.png") as specimen:
        grid = Cutter(specimen, specimen.lesions, Controls(tile_px=8, mpp=4, tiles=1024), 0).grid(BACKGROUND)
        assert len(grid) and all(block.tiles.min() > 220 for block in read_blocks(specimen.slide, grid))


def test_a_borrowed_lesion_keeps_its_size_and_lies_on_the_tissue(opened):
    with opened(1) as lender, opened(2) as borrower:
        template = Template.of(lender.lesions, lender.slide, lender.tissues[0])
        placed = template.placed(borrower.slide, borrower.tissues[0], np.random.default_rng(0))
    assert area_on(borrower.tissues[0].mask, placed) == pytest.approx(lender.lesions.area, rel=0.01)


def test_every_slide_gives_equally_many_tiles():
    counts = [0, 1, *[5] * 5, *[9] * 10]
    kept = equally_many({str(n): {"output": np.zeros(count)} for n, count in enumerate(counts)})
    assert [len(tiles["output"]) for tiles in kept.values()] == [5] * 15


def test_tinted_glass_fails_the_background_alone_and_a_new_label_costs_no_forward_pass(
    tiny, look, job, tmp_path, forbid_forward_passes
):
    slides = tiny.write_slides(tmp_path, 80, tiny.Faults(glass_tint=8), train=30)
    tiny.write_network(tmp_path / "blue.onnx", (0, 0, 30), -25)
    models = {"m": tiny.NETWORK, "blue": tiny.NETWORK | {"network": "blue.onnx", "aggregate": "mean"}}
    models = {name: model | {"heat_maps": False} for name, model in models.items()}
    answers = look(tiny.protocol(controls=tiny.CONTROLS, models=models), "controls", slides=slides)
    failed = {key for key, status in statuses(answers).items() if status == "fail"}
    assert {key for key in failed if key[1] != "blue"} == {(BACKGROUND, TRAINED)}
    assert (BACKGROUND, "blue") in failed and "not_assessed" not in statuses(answers).values()
    assert answers.estimate("auroc", "blue", group="region=background").upper < 0.2

    forbid_forward_passes()
    slides.loc[41, ["label", "outlines"]] = "benign", ""
    slides.loc[42, "label"] = "tumour"
    slides.to_csv("slides.csv", index=False)
    for name in ("tables", "reference", "controls"):
        job(name)


def test_shifted_tissue_fails_the_lesion_free_control_even_without_a_train_split(tiny, look, tmp_path):
    slides = tiny.write_slides(tmp_path, 80, tiny.Faults(tissue_shift=25))
    slides.assign(score=0.5)[["slide_id", "score"]].to_csv(tmp_path / "vendor.csv", index=False)
    models = {"vendor": {"predictions": "vendor.csv"}}
    answers = look(tiny.protocol(controls=tiny.CONTROLS, models=models), "controls", slides=slides)
    found = statuses(answers)
    assert [key for key, status in found.items() if status == "fail"] == [(LESION_FREE, TRAINED)]
    assert found[BACKGROUND, "vendor"] == "not_assessed"
    auroc = answers.estimate("auroc", TRAINED, group="region=background")
    assert "set aside" in auroc.note and auroc.n == 54


def test_a_large_clean_cohort_passes(tiny):
    from dataclasses import replace

    import detection_rates_controls as rates

    found = rates.findings(replace(rates.DRAWN, patients=900, train_share=0.1), rates.CLEAN)
    assert [finding["status"] for finding in found] == ["pass"] * 4


def test_what_cannot_be_assessed_says_what_to_add(tiny, look, tmp_path):
    slides = tiny.write_slides(tmp_path, 6, tiny.Faults()).drop(columns="outlines")
    answers = look(tiny.protocol(controls=tiny.CONTROLS), "controls", slides=slides)
    assert "`outlines`" in answers.finding("lesion_free_control", subject="m", status="not_assessed").summary
    assert "Too few" in answers.finding("background_control", subject=TRAINED, status="not_assessed").summary
