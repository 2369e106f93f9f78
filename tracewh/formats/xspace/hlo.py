"""The names that the framework gave to a program's instructions, from its HLO in the profile."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from google.protobuf.message import DecodeError

from tracewh.formats.protobuf import messages

_HloProto = messages(
    {
        "Hlo": "1 module Module",
        "Module": "3 computations Computation*",
        "Computation": "2 instructions Instruction*, 5 id int64",
        "Instruction": "1 name bytes, 2 opcode bytes, 7 metadata Metadata, 38 called int64*",
        "Metadata": "2 op_name bytes",
    }
)["Hlo"]
_PRODUCTS = {b"dot": b"/dot_general", b"convolution": b"/conv_general_dilated"}


class Hlo:
    """On a CPU, an op's event names only its instruction, such as `fusion.7`."""

    def __init__(self, planes: Iterable[Any]) -> None:
        self._hlo = {
            entry.value.name.decode(errors="replace"): stat
            for plane in planes
            if plane.name == b"/host:metadata"
            for entry in plane.event_metadata
            for stat in entry.value.stats
            if stat.HasField("bytes_value")
        }
        self._names = cache(self._read)

    def name_of(self, module: object, program_id: object, instruction: object) -> str | None:
        return self._names(f"{module}({program_id})").get(str(instruction).encode())

    def _read(self, program: str) -> dict[bytes, str]:
        if program not in self._hlo:
            return {}
        try:
            computations = _HloProto.FromString(self._hlo[program].bytes_value).module.computations
        except DecodeError:
            return {}
        bodies = {computation.id: computation.instructions for computation in computations}
        names = {}
        for instruction in (each for body in bodies.values() for each in body):
            called = instruction.called if instruction.opcode == b"fusion" else ()
            fused = [each for body in called for each in reversed(bodies.get(body, ()))]
            # A fusion is named for its last op, but a product inside it is what takes the time.
            choices = (*(each for each in fused if each.opcode in _PRODUCTS), instruction, *fused)
            if name := next(filter(None, map(_name, choices)), None):
                names[instruction.name] = name.decode(errors="replace")
        return names


def _name(instruction: Any) -> bytes:
    name: bytes = instruction.metadata.op_name
    # A product into which XLA folded a transpose carries the transpose's name.
    if instruction.opcode in _PRODUCTS and name.endswith(b"/transpose"):
        return name.removesuffix(b"/transpose") + _PRODUCTS[instruction.opcode]
    return name
