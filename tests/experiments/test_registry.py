import pytest

from lexcore.experiments.inputs import ROLES
from lexcore.experiments.registry import EXPERIMENTS
from lexcore.report.glossary import TERMS


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_all_that_a_row_names_exists(name):
    row = EXPERIMENTS[name]
    assert callable(row.function("data"))
    assert not row.trial or callable(row.function("trial"))
    assert not row.picture or callable(row.function("picture", "lexcore.report.plots"))
    assert {*row.takes} <= ROLES.keys()
    assert {*row.headlines} <= TERMS.keys()
