from pathlib import Path

from tests.support.act import run_without_network

# The bot, the lint workflow and the queue. Each of the others takes seconds too.
QUICK = "rebased_waited_for or annotates or (each_kind_of_token and actions)"


def test_the_workflows_that_init_writes_run_under_act(pytestconfig):
    chosen = ("-k", QUICK) if pytestconfig.getoption("quick") else ()
    run_without_network(Path(__file__).with_name("under_act.py"), *chosen)
