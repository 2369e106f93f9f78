import re
from importlib.resources import files

from tracewh.output.labels import BOUNDS, PARTS


def test_every_class_of_time_has_a_colour():
    script = (files("tracewh.output.report") / "charts.js").read_text("utf-8")
    table = re.search(r"const COLOURS = \{(.*?)\};", script, re.DOTALL)[1]
    coloured = set(re.findall(r'"?(\w[\w ]*)"?:', table))

    bounds = {short[0].upper() + short[1:] for short, _ in BOUNDS.values()}
    assert bounds | {label for _, label in PARTS.values()} <= coloured
