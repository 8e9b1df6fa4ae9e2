from slidetrial.simulate.design import Design
from slidetrial.simulate.write import write_cohort


def test_a_decision_aid_leads_with_its_readers_and_an_alarm_sets_the_exit_status(slidetrial, tmp_path):
    changes = {"reliance": 0.5, "months": 6, "stable_months": 4, "score_shift_sd": 1.0}
    cohort = write_cohort(tmp_path, Design(patients=600, train_share=0, raters=3, **changes), images=False)
    (tmp_path / "study.yaml").write_text("""
task: {type: binary, classes: [benign, bcc], use: decision_support}
draws: 200
slides: slides.csv
ratings: ratings.csv
models:
  vendor: {predictions: vendor.csv, threshold: 0.5, claims: [{metric: auroc, value: 0.95}]}
monitoring: {baseline: [2025-01-01, 2025-04-30]}
""")
    assert "Alarm in 2025-05" in slidetrial("run", tmp_path, "--strict", status=3)
    page = (tmp_path / "results/report.html").read_text(encoding="utf-8")
    first_screen, first_section, *_ = page.split("<section ")
    assert "aided minus unaided" in first_screen and first_section.startswith('id="readers"')
    assert all(text in page for text in ("Talked into an error", "Recalibration of vendor", "Every alarm"))
    assert "<td>nan</td>" not in page
    assert not any(f">{name}<" in page for name in cohort.slides["slide_id"])
