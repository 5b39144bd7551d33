from pathlib import Path

from tests.support.act import run_without_network


def test_the_workflows_that_init_writes_run_under_act():
    run_without_network(Path(__file__).with_name("under_act.py"))
