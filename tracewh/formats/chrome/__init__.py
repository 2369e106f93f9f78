"""Chrome JSON traces, as PyTorch and JAX write them."""

import re

from tracewh.formats.content import as_utf8

# A large job's header can be longer than what is looked at.
_START = re.compile(rb'\s*[\[{].*?"(?:traceEvents|ph|distributedInfo)"', re.DOTALL)


def recognises(start: bytes, _name: str) -> bool:
    return bool(_START.match(b"".join(as_utf8(iter([start])))))
