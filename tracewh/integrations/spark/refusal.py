"""How a translation gives up."""


class Untranslatable(Exception):
    """Spark could give another answer. The message says why, and follows the view's name."""


def unsupported(what: str) -> Untranslatable:
    return Untranslatable(f"no exact translation of {what}")
