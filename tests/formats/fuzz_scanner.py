"""Holds the compiled scanner against DuckDB's parser, on random entries and on damaged ones.

python -m tests.formats.fuzz_scanner SEED CASES
"""

import json
import random
import sys
from collections import Counter

from tracewh.errors import BadTrace
from tracewh.formats.args import KEYS
from tracewh.formats.chrome import native, parse

# Most damage only has to be survived, which is a hundred times as quick to try as to compare.
SURVIVED_PER_CASE = 30
LETTERS = [*"abcXYZ019 ,:{}[]/\x7féᚠ\ud7ff\ue000🔥\U0010ffff", "long enough for a word"]
LETTERS += [f"\\{letter}" for letter in '"\\bfnrt']
ODD_LETTERS = [r"\/", r"\u0041", r"\u0000", r"\ud83d\udd25"]
ODD_VALUES = ["null", "true", "1e3", "1.5E-2", "-0", "[]", '""', '"1e3"', '" 7"', '"0x10"', "{}"]
JUNK = [*(bytes([byte]) for byte in b'"\\{}[],:-.0e \n\0\x1f\x80\xbf\xc0\xc2\xe0\xed\xf0\xf4\xff')]
JUNK += [b"nan", b"inf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe0\x80\x80", b"[" * 40, b"\\u12"]
CATEGORIES = ["cpu_op", "kernel", "Kernel", "cuda_runtime", "python_function", "gpu_memcpy", ""]


class Writer(random.Random):
    def odd(self):
        return self.random() < 0.015

    def blank(self):
        return self.choice(["", "", " ", "\n      ", "\t\r"])

    def digits(self, most):
        return "".join(self.choices("00123456799", k=self.randint(1, most)))

    def whole(self, most=18):
        return str(int(self.choice(["", "", "-"]) + self.digits(22 if self.odd() else most)))

    def number(self, most):
        fraction = "0" * self.choice([0, 0, 0, 3, 5, 6]) + self.digits(self.choice([3, 6, 6, 22]))
        return self.choice([self.whole(most), f"{self.whole(most)}.{fraction}", f"0.{fraction}"])

    def text(self):
        letters = ODD_LETTERS if self.odd() else LETTERS
        return '"' + "".join(self.choices(letters, k=self.randint(1, 12))) + '"'

    def listed(self, items, brackets):
        inner = ",".join(f"{self.blank()}{item}{self.blank()}" for item in items)
        return f"{brackets[0]}{inner}{brackets[1]}"

    def members(self, pairs):
        pairs = [*pairs, *self.sample(pairs, min(self.odd(), len(pairs)))]
        self.shuffle(pairs)
        values = [(key, self.choice(ODD_VALUES) if self.odd() else value) for key, value in pairs]
        return self.listed((f"{k}{self.blank()}:{self.blank()}{v}" for k, v in values), "{}")

    def value(self, depth=0):
        kind, size = self.randrange(5 if depth < 3 else 3), range(self.randint(0, 2))
        if kind < 3:
            return [self.number(9), self.text(), self.choice(["true", "false", "null"])][kind]
        if kind == 3:
            return self.listed([self.value(depth + 1) for _ in size], "[]")
        return self.members([(self.text(), self.value(depth + 1)) for _ in size])

    def arg(self):
        key = self.choice([*KEYS, "Call stack", "other"])
        is_integer = KEYS.get(key) is False and self.random() < 0.9
        value = self.choice(["{}", '"{}"']).format(self.whole()) if is_integer else self.value()
        return f'"{key}"', value

    def entry(self):
        phase = self.choice("XXXXiMsf")
        pairs = {
            "cat": f'"{self.choice(CATEGORIES)}"',
            "name": self.choice([self.text(), self.text(), '"[memory]"', '"$frame"']),
            "pid": self.choice([self.whole(3), self.text()]),
            "tid": self.whole(),
            "ts": self.choice(["{}", "{}", '"{}"']).format(self.number(16)),
            "args": self.members([*dict(self.arg() for _ in range(self.randint(0, 4))).items()]),
        }
        of_flow = {"id": self.choice([self.whole(), self.text()]), "bp": '"e"'}
        pairs |= of_flow if phase in "sf" else {"dur": self.number(15)}
        if self.odd():
            pairs[self.choice(["tts", "s", "id", "dur", "bp"])] = self.value()
        kept = [(f'"{key}"', value) for key, value in pairs.items() if self.random() < 0.9]
        return self.value() if self.odd() else self.members([('"ph"', f'"{phase}"'), *kept])

    def array(self):
        return self.listed([self.entry() for _ in range(self.randint(1, 20))], "[]").encode()

    def damaged(self, text):
        inner = bytearray(text[1:-1])
        for _ in range(self.randint(1, 2)):
            at = self.randint(0, len(inner))
            inner[at : at + self.choice([0, 0, 1, 3, 10**6])] = self.choice([b"", *JUNK])
        return b"[%b]" % inner


def rows_by(parser, text, skip_debug=False):
    """Return the rows of each table, or the type of the error."""
    try:
        [rows] = parser.rows_of(text, skip_debug)
    except (parse.NotValid, BadTrace, UnicodeDecodeError) as error:
        return BadTrace if isinstance(error, BadTrace) else parse.NotValid
    return rows.entries, {table: batch.to_pylist() for table, batch in rows.tables.items()}


def check_survives(text):
    native.scan(text)
    # With no closing bracket, a read past the end leaves the allocation.
    if end := native.pass_over(text[1:-1], 0):
        json.loads(b"[%b]" % text[1:end])


def fuzz(seed, cases):
    """Return how many entries each parser read, and how many texts were invalid."""
    writer, counts = Writer(seed), Counter()
    for _ in range(cases):
        text, skip_debug = writer.array(), writer.odd()
        scanned = native.scan(text)
        counts.update(duckdb=len(scanned.left), native=len(scanned.entries) - len(scanned.left))
        for _ in range(SURVIVED_PER_CASE):
            check_survives(damaged := writer.damaged(text))
        for each in (text, damaged):
            ours = rows_by(native, each, skip_debug)
            assert ours == rows_by(parse, each, skip_debug), each
            counts["invalid"] += ours is parse.NotValid
    return counts


if __name__ == "__main__":
    print(dict(fuzz(*map(int, sys.argv[1:]))))
