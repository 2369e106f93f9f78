"""Short names that still tell the rows of one table apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from tracewh.loading.names import short_name

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")


def short_labels(names: Sequence[str]) -> list[str]:
    """Shorten names, keeping a word of the arguments where different kernels would look alike.

    >>> short_labels(["void each<4, Fill<float>>()", "void each<4, Add<float>>()", "void mm<8>()"])
    ['each<Fill>', 'each<Add>', 'mm']
    """
    families = defaultdict(list)
    for name in dict.fromkeys(names):
        families[short_name(name)].append(name)
    labels = {}
    for short, family in families.items():
        words = {name: dict.fromkeys(_IDENTIFIER.findall(name)) for name in family}
        uses = Counter(word for name in family for word in words[name])
        for name in family:
            # PyTorch's elementwise kernels differ only in a functor, whose name is their rarest
            # word. Of equally rare words, a short one is most often just a type.
            telling = [word for word in words[name] if uses[word] < len(family)]
            word = min(telling, key=lambda word: (uses[word], len(word) < 9), default=None)
            labels[name] = f"{short.rpartition('::')[2]}<{word}>" if word else short
    return [labels[name] for name in names]
