"""Demangle, shorten and identify event names."""

import hashlib
import re
from contextlib import suppress
from itertools import chain

_BRACKET = re.compile(r"[<>()]")
_ANONYMOUS = re.compile(r"(?:\(anonymous namespace\)|<unnamed>)::")
# The demangler recurses once for each level of a name, and a longer one could overflow the stack.
_MAX_MANGLED = 8000
# A name refers back to its own parts, and each such reference can double its length.
_REFERENCE = re.compile(r"(?<=[ST])[0-9]?[0-9A-Z](?=_)")
_REFERENCES_AT_ONCE, _MAX_DEMANGLED = 8, 200_000


def demangled(name: str) -> str | None:
    """Return the C++ name that a mangled one stands for, or None for any other name.

    Of one that is cut short or too new to read, that is the function without its arguments.

    >>> demangled("_ZN5aiter4gemmILi8EEEvPf.kd"), demangled("_ZN5aiter4gemmILi"), demangled("_Zo")
    ('void aiter::gemm<8>(float*)', 'aiter::gemm', None)
    """
    if not name.startswith("_Z"):
        return None
    # ROCm names a kernel's descriptor, and SYCL the type that stands for a kernel.
    whole = name.removesuffix(".kd")[:_MAX_MANGLED]
    closing = "E" if re.match("_Z(?:TS)?N", name) else ""
    heads = (name[: end.start()] + closing for end in re.finditer("[IE]", name[:300]))
    for text in chain([whole], heads):
        with suppress(ValueError):
            if found := _expanded(text):
                return found.removeprefix("typeinfo name for ")
    return None


def _expanded(name: str) -> str | None:
    """Demangle with a few more of the references each time, and give up before memory runs out."""
    from pycxxfilt import itanium_demangle

    starts = [reference.start() for reference in _REFERENCE.finditer(name)]
    blunted = _REFERENCE.sub(lambda reference: "0" * len(reference[0]), name)
    for place in [*starts[_REFERENCES_AT_ONCE::_REFERENCES_AT_ONCE], len(name)]:
        found = itanium_demangle(name[:place] + blunted[place:])
        if not found or len(found) > _MAX_DEMANGLED:
            return None
    return found


def short_name(name: str) -> str:
    """Return a C++ function's name without return type, template and call arguments.

    A mangled name is demangled first. Other names are returned as they are.

    >>> short_name("void at::native::(anonymous namespace)::fill<float, 4>(int, char*)")
    'at::native::fill'
    >>> short_name("Memcpy HtoD (Pinned -> Device)"), short_name("enumerate(DataLoader)#next")
    ('Memcpy HtoD (Pinned -> Device)', 'enumerate(DataLoader)#next')
    """
    name = demangled(name) or name
    text = _ANONYMOUS.sub("", name).removesuffix(" [clone .kd]")
    if not text.endswith((")", ">")):
        return name
    # The condition in such a return type may compare with < and >, so its brackets do not pair.
    text = re.sub(r"^std::enable_if<.*?>::type ", "void ", text)
    kept, depth, start = [], 0, 0
    for bracket in _BRACKET.finditer(text):
        if bracket[0] in "<(":
            if depth == 0:
                kept.append(text[start : bracket.start()])
            depth += 1
        elif depth:
            depth -= 1
            start = bracket.end()
    function = re.fullmatch(r"(?:void |[\w:]+::[\w:]+ )?([\w:~]+)", "".join(kept))
    if function is None or depth:
        return name
    # A bare word before brackets may be an annotation, such as "PjitFunction(step)".
    is_cpp = text.startswith("void ") or re.search(r"::|[*<]|\((?:int|float|nccl)|\(\)", text)
    return function[1] if is_cpp else name


def symbol_id(name: str) -> int:
    """Return the first 8 bytes of the name's MD5, as a signed big-endian integer.

    >>> hex(symbol_id("a"))
    '0xcc175b9c0f1b6a8'
    """
    digest = hashlib.md5(name.encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest[:8], "big", signed=True)
