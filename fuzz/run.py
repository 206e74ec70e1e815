"""Fuzz one file reader with atheris: python fuzz/run.py READER FOLDER [-max_total_time=300]

FOLDER keeps the corpus between runs, and one input for each place that raised anything but ModelError.
The exit status is libFuzzer's, which tells of crashes and hangs alone: look for lines that begin FAULT.
"""

import random
import re
import sys
import tempfile
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["polhode"], exclude=["polhode.runtime", "polhode.symbolic"]):
    from readers import READERS

    # These would be imported later, and so not be instrumented.
    import polhode.io.mjcf.reading
    import polhode.io.urdf.elements  # noqa: F401

TOKEN = re.compile(rb'"[^"\n]*"|-?[\d.]+(?:e[-+]?\d+)?|\w+')
EDGES = b'0 -1 1e308 -1e99 1e-320 1e-170 nan NaN 99999999999999999999 null true [] {} [[]] "" "x" , ; 1:00:00'.split()


def mutate(content, most, seed):
    """Random bytes seldom leave a text well formed, so most changes are to whole words and lines."""
    pick = random.Random(seed)
    tokens, lines = list(TOKEN.finditer(content)), content.split(b"\n")
    if b"\0" in content or not tokens or (way := pick.random()) < 0.25:
        return atheris.Mutate(content, most)
    if way < 0.4:
        k = pick.randrange(len(lines))
        lines[k : k + 1] = pick.choice([[], [lines[k], pick.choice(lines)]])
        return b"\n".join(lines)[:most]
    old, new = pick.choice(tokens), pick.choice([pick.choice(tokens)[0], pick.choice(EDGES)])
    if old[0].startswith(b'"') and pick.random() < 0.6:
        words = old[0][1:-1].split() or [b""]
        words[pick.randrange(len(words))] = new.strip(b'"')
        new = b'"' + b" ".join(words) + b'"'
    return (content[: old.start()] + new + content[old.end() :])[:most]


def main():
    if len(sys.argv) < 3 or sys.argv[1] not in READERS:
        sys.exit(f"{__doc__}\nREADER is one of {', '.join(READERS)}.")
    reader, folder = READERS[sys.argv[1]], Path(sys.argv[2], sys.argv[1])
    (corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
    (corpus / "sample").write_bytes(sample := reader.sample())
    scratch, seen = tempfile.mkdtemp(dir=folder), set()
    assert reader.read(sample, scratch) is not None

    def attempt(content):
        try:
            reader.read(content, scratch)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            if (name := f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}") not in seen:
                seen.add(name)
                (folder / name).write_bytes(content)
                print(f"FAULT {folder / name}: {error!s:.200}", flush=True)

    options = [f"-max_len={2 * len(sample) + 1000}", "-timeout=60", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], str(corpus), *options, *sys.argv[3:]], attempt, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
