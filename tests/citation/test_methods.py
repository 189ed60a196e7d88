from genotok.jobs.citation.methods import _audit


def test_the_audits_thresholds_are_not_rounded():
    said = _audit({"settings": {"identity": 0.995, "coverage": 0.55, "min_bases": 40}})
    assert "99.5% identity over 55% of their length" in said
