import re
from importlib.resources import files

from tracewh.output.labels import BOUNDS, PARTS


def test_every_class_of_time_has_a_colour():
    script = (files("tracewh.output.report") / "web/colours.js").read_text("utf-8")
    table = re.search(r"const KINDS = \[(.*?)\];", script, re.DOTALL)[1]

    assert {*BOUNDS, *(label for _, label in PARTS.values())} <= set(re.findall('"(.*?)"', table))
