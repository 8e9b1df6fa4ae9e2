import pytest

from slidetrial import layout
from slidetrial.commands.run import _summarise


@pytest.mark.parametrize(
    ("finding", "status"),
    [
        ("site_verification,vendor,fail", 3),
        ("site_verification,vendor,inconclusive", 3),
        ("site_verification,vendor,pass", 0),
        ("site_verification,,not_assessed", 0),
        ("case_mix,vendor,fail", 0),
    ],
)
def test_a_claim_sets_the_exit_status_as_a_criterion_does(tmp_path, finding, status):
    (tmp_path / layout.FINDINGS).parent.mkdir()
    (tmp_path / layout.FINDINGS).write_text(f"check,subject,status,summary\n{finding},Why.\n")
    assert _summarise(tmp_path, strict=True) == status
    assert _summarise(tmp_path, strict=False) == 0
