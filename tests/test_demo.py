import sys

from tests.programs import ROOT, call


def test_the_demo_tells_the_whole_story_in_order():
    output = call(sys.executable, "-m", "tests.demo", cwd=ROOT)
    steps = [
        "I can't merge",
        "Rebased",
        "I'll merge",
        "Merged",
        "Approved-by: maintainer",
    ]
    assert sorted(steps, key=output.index) == steps
