"""Feed damaged input to the ARFF parser, the sniffer or the model loader.

    python -m benchmarks.fuzz {arff,sniffer,model} [--seconds 600] [--seed 0]

Each case must be read or refused with `InputError`. A model that loads must then predict and
update, in kernels compiled with bounds checks. A case that runs for a minute counts as a hang.
"""

import argparse
import faulthandler
import gzip
import io
import json
import os
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

import interplay
from interplay.encoding.cells import settle
from interplay.encoding.frame import read_frame

ARFF_SAMPLES = [
    b"@relation r\n@attribute a {x,'y z'}\n@attribute b numeric\n@data\n" + b"x,1\n'y z',?\n" * 9,
    b"% c\n@RELATION 'a b'\n@attribute 'n 1' real\n@attribute s string\n"
    b'@attribute d date \'yyyy-MM-dd HH:mm\'\n@attribute c { p, "q\\"",\n r}\n@data\n'
    + b"1,'it\\'s','2020-01-31 10:00',p, {2}\n% c\n\n{0 3, 3 r}, {0.5}\n{}\n?,?,?,? % c\n"
    * 3,
    b"@relation r\r\n@attribute a {0,1}\r\n@attribute d date\r\n@data\r\n0,2001-04-03T12:12:12\r\n",
]
TEXT_SAMPLES = [
    b'id,name,sum,day,ok\n007,"Li, Wu",1.5,2024-01-31,true\n8,"a ""b""\nc",NA,2024-02-01,FALSE\n',
    "Jan;;\n;;\nort;preis;tag\nKöln;1.234,5 €;31.01.24\nUlm;(2,5 €);01.02.24\nSum;3;\n".encode(),
    b"2 1 38.50 ?\n1  9 39.2 00000\n2 1 .3 02208",
    "a\tb\tc\r\n\tkg\t\r\nx\t5%\t3 Jan 2024 1:05 PM\r\ny\t7%\tMar 4, 2024\r\n".encode("utf-16"),
    b'a;b;c\n"x;""y"";1"\n"z;""w"";2"\n',
    b"sep=|\n0|1|2|\n5|-1e3|inf|\n6|2|3|\n",
    b"id,Pets?,,since\n,Cat,Dog,Response\n1,Cat,,Jan-2008\n2,,Dog,2008-02\nNULL,NULL,,01Mar08\n"
    b"\nSource: us, 2024\n* estimated,,,\n",
    "wait;code;café\n1 day, 2:00:00;12345678901234567890;é\n0 days;1;\n".encode("cp1252"),
]
SPLICES = [bytes([byte]) for byte in b"\"',;\t |\n\r{}%?\\@-+.:/0\0\xff\xc3("]
SPLICES += b"@data @attribute date string 1e999 99999999999999999999 0x1F nan yyyy 13/13/13".split()
SPLICES += [b"\xef\xbb\xbf", b"\xff\xfe", b'""', b"PK\x03\x04", b"\x1f\x8b", "\u2028²٣".encode()]
JSON_VALUES = [None, True, -1, 0, 1, 2, 3, 255, 2**31, 2**63, 1e308, 0.5, "", "xor", [], [0], {}]
JSON_VALUES += [{"array": 0}, {"array": 1}, {"float": "nan"}, {"float": "inf"}, {"list": []}]


def mutate_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randint(0, len(data))
        stop = start + rng.choice([0, 1, 1, 3, 20])
        source = rng.randint(0, len(data))
        copied = data[source : source + rng.randint(1, 40)] * rng.choice([1, 1, 2, 50])
        data[start:stop] = rng.choice([b"", rng.randbytes(1), copied, *rng.choices(SPLICES, k=3)])
    return bytes(data[: rng.randint(0, len(data))] if rng.random() < 0.05 else data)


def table_case(samples, **options):
    def case(rng, path):
        data = mutate_bytes(rng.choice(samples), rng)
        if rng.random() < 0.03:
            data = mutate_bytes(gzip.compress(data, mtime=0), rng)
        path.write_bytes(data)
        layout = {rng.choice(["header_rows", "skip_footer"]): rng.randrange(4)}
        given = options | (layout if rng.random() < 0.2 else {})
        table = interplay.read_table(path, **given)
        table.validate(full=True)
        if "format" not in options and len(table) and table.num_columns and rng.random() < 0.3:
            read_as_frame(path, table.column_names, given)

    return case


def read_as_frame(path, names, options):
    """Put the same cells through a frame, which may warn but has no cause to refuse."""
    frame = read_frame(interplay.read_table(path, types=dict.fromkeys(names, "text"), **options))
    try:
        settle(frame, names, [None] * len(names))
    except interplay.InputError as error:
        raise AssertionError("A frame was refused.") from error


def training_rows():
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (300, 3))
    columns = {f"bit{i}": bits[:, i] for i in range(3)}
    columns["word"] = pa.array(rng.choice(list("abcd"), 300), mask=rng.random(300) < 0.1)
    columns["code"] = rng.integers(0, 200, 300).astype(str)
    columns["size"] = rng.normal(size=300) + bits[:, 0] * 2
    return pa.table(columns), (bits[:, 0] ^ bits[:, 1]) + (columns["size"] > 2)


def sample_models():
    """Between them, these hold every kind of record that a model file can."""
    ande = interplay.AnDEClassifier
    return [
        ande(2, weighting="maplmg", select=True, subsumption=5),
        ande(2, max_memory="600kB", smoothing="hierarchical"),
        ande(1, numeric="gaussian", max_parents=3, missing="value"),
        interplay.InterplayClassifier(max_memory="300kB", updatable=True),
        interplay.SpectralClassifier(max_terms=3),
        interplay.SpectralRegressor(max_terms=3),
    ]


def mutate_json(manifest, rng):
    slots, pending = [], [manifest]
    while pending:
        node = pending.pop()
        keys = list(node) if isinstance(node, dict) else range(len(node))
        slots += [(node, key) for key in (keys if isinstance(node, dict) else keys[:6])]
        pending += [node[key] for key in keys if isinstance(node[key], dict | list)]
    (node, key), (other, other_key) = rng.choices(slots, k=2)
    if rng.random() < 0.2:
        del node[key]
    elif isinstance(node, list) and rng.random() < 0.3:
        node.append(node[key])
    else:
        node[key] = json.loads(json.dumps(rng.choice([other[other_key], *JSON_VALUES])))
    return manifest


def mutate_array(array, rng):
    if array.size and array.dtype.kind != "U" and rng.random() < 0.7:
        place = rng.randrange(array.size)
        old = array.flat[place].item()
        value = rng.choice([-1, 0, old + 1, old - 1, array.size, 2**31 - 1, 2**62, np.nan, np.inf])
        array.flat[place] = np.array(value).astype(array.dtype)
        return array
    array = np.atleast_1d(array)
    dtype = rng.choice(["f4", "f8", "i1", "i4", "i8", "u8", "?", "U3"])
    changes = [array[:-1], array[:0], array[::-1], array.T, array[None], array.ravel()]
    return rng.choice([*changes, np.concatenate([array, array]), array.astype(dtype)])


def mutate_archive(data, rng):
    """Change one member and zip it up again, so that no checksum gives the change away."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice(["manifest.json", rng.choice(list(members))])
    if rng.random() < 0.1:
        members[name] = mutate_bytes(members[name], rng)
    elif name.endswith(".json"):
        members[name] = json.dumps(mutate_json(json.loads(members[name]), rng)).encode()
    else:
        np.save(member := io.BytesIO(), mutate_array(np.load(io.BytesIO(members[name])), rng))
        members[name] = member.getvalue()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def model_case(folder):
    X, y = training_rows()
    files = []
    for model in sample_models():
        interplay.save(model.fit(X, y), folder / "sample")
        files.append((folder / "sample").read_bytes())

    def case(rng, path):
        mutate = mutate_bytes if rng.random() < 0.1 else mutate_archive
        path.write_bytes(mutate(rng.choice(files), rng))
        model = interplay.load(path)
        if model.schema_.names != tuple(X.column_names):
            return
        with suppress(interplay.InputError):
            model.predict(X)
            interplay.explain(model, X[:2]).reasons()
            list(map(str, [model.schema_, *getattr(model, "terms_", ())]))
            if hasattr(model, "partial_fit"):
                model.partial_fit(X, y).forget(X, y).merge(interplay.load(path)).predict(X)

    return case


def make_case(target, folder):
    if target == "model":
        return model_case(folder)
    return table_case(ARFF_SAMPLES, format="arff") if target == "arff" else table_case(TEXT_SAMPLES)


def run_case(case, seed, folder):
    """Give "read" or "refused"; any other outcome raises."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            case(random.Random(seed), folder / "case")
        except interplay.InputError:
            return "refused"
    return "read"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=["arff", "sniffer", "model"])
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first case")
    arguments = parser.parse_args()
    # Numba's usual cache holds kernels without the checks.
    cache = Path(__file__).parent / "results" / "checked-kernels"
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(cache))
    faulthandler.enable()
    outcomes, faults = Counter(), set()
    with tempfile.TemporaryDirectory() as name:
        case, end = make_case(arguments.target, Path(name)), time.monotonic() + arguments.seconds
        while time.monotonic() < end:
            seed = arguments.seed + outcomes.total()
            faulthandler.dump_traceback_later(60, exit=True)
            try:
                outcomes[run_case(case, seed, Path(name))] += 1
            except Exception as error:
                outcomes["crashed"] += 1
                where = "".join(traceback.format_tb(error.__traceback__)[-3:])
                if where not in faults:
                    faults.add(where)
                    print(f"seed {seed}: {error!r:.200}\n{where}", flush=True)
    print(f"{arguments.target}: {outcomes.total():,} cases, {dict(outcomes)}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
