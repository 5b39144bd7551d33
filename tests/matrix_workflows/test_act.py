from pathlib import Path

import pytest

from tests.support.act import run_without_network


@pytest.mark.long
def test_the_matrix_workflows_run_under_act():
    run_without_network(Path(__file__).with_name("under_act.py"))
