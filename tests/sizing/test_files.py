import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.samples import to_samples
from trimtab.errors import InputError
from trimtab.usage import blocks
from trimtab.usage.files import read_usage_file
from trimtab_schemas.usage import Sample

HEADER = "timestamp,namespace,workload,pod,container,cpu_cores,memory_bytes\n"
FIRST, SECOND = "1704067200,shop,web,007,app,0.25,1610612736\n", "1704067500,shop,web,007,app,1.5,314572800\n"
CLEAN = HEADER + FIRST + SECOND
EXPECTED = [
    Sample("shop", "web", "007", "app", 0.25, 1610612736, 1704067200),
    Sample("shop", "web", "007", "app", 1.5, 314572800, 1704067500),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("usage") / "usage.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_usage_file(path)

    return read


SAME = {
    "clean": CLEAN,
    "gzip in two members": gzip.compress((HEADER + FIRST).encode()) + gzip.compress(SECOND.encode()),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "rows in any order": HEADER + SECOND + FIRST,
    "columns in any order": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "spaces": CLEAN.replace(",", " , "),
    "a title and empty rows": f"Usage, January\n\n{HEADER}\n{FIRST},,,,,,\n{SECOND}\n",
    "joined files": HEADER + FIRST + HEADER + SECOND,
    "header in words": HEADER.title().replace("_", " ") + FIRST + SECOND,
    "trailing separators": HEADER + (FIRST + SECOND).replace("\n", ",\n"),
    "another column": HEADER.replace("\n", ",note\n") + (FIRST + SECOND).replace("\n", ',"a,\nb"\n'),
    "quantities": CLEAN.replace("0.25", "250m").replace("1610612736", "1.5Gi").replace("314572800", "300 MiB"),
    "a kind in lower case": HEADER.replace("\n", ",kind\n") + (FIRST + SECOND).replace("\n", ",deployment\n"),
    "nanocores": CLEAN.replace("0.25", "250000000n"),
    "grouped digits": CLEAN.replace("1610612736", '"1,610,612,736"').replace("314572800", "314 572 800"),
    "ISO dates": CLEAN.replace("1704067200", "2024-01-01T00:00:00Z").replace("1704067500", "2024-01-01 00:05"),
    "offsets": CLEAN.replace("1704067200", "2024-01-01T02:00:00.000+02:00").replace(
        "1704067500", "2023-12-31 19:05:00 -0500"
    ),
    "milliseconds": CLEAN.replace("00,shop", "00000,shop"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_reads_files_as_people_save_them(read, content):
    file = read(content)
    assert (to_samples(file.columns), file.notes()) == (EXPECTED, [])


@pytest.mark.parametrize("other", ["SHOP", "shop.", "\uff53hop"])
def test_says_when_two_names_look_like_one(read, other):
    (said,) = read(HEADER + FIRST + SECOND.replace("shop", other)).notes()
    assert "count as two namespaces" in said and ascii(other) in said and "'shop'" in said


def test_reads_optional_columns_and_unknown_readings(read):
    header = HEADER.replace("\n", ",kind,oom_killed,memory_limit_bytes,throttled_fraction\n")
    kill, reading = to_samples(read(f"{header}5,shop,db,p,app,,,Job,TRUE,1Gi,\n6,shop,db,p,app,N/A,7,,,,40%\n").columns)
    assert kill == Sample("shop", "db", "p", "app", timestamp=5, kind="Job", oom_killed=True, memory_limit_bytes=2**30)
    assert reading == Sample("shop", "db", "p", "app", None, 7, 6, throttled_fraction=0.4)


def test_reports_refused_rows_by_line_and_cause(read, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 120)
    wrong = [FIRST.replace("0.25", "-1"), "\n", FIRST.replace("web", ""), FIRST.replace("17", "41"), "9,a,b,c,d,,\n"]
    file = read("Title\n" + CLEAN + "".join(wrong))
    assert to_samples(file.columns) == EXPECTED
    assert {cause: rows.first_lines for cause, rows in file.refused.items()} == {
        "cpu_cores is negative or above 2048 cores": [5],
        "no namespace, workload, pod or container": [7],
        "timestamp is in the future": [8],
        "no reading": [9],
    }


UNREADABLE = {
    "is empty": "",
    "holds no usable rows": HEADER,
    "the header lacks pod": CLEAN.replace("pod", "replica"),
    "cpu_cores appears twice": HEADER.replace("\n", ",CPU cores\n") + FIRST,
    "line 3: cpu_cores is 'lots'": CLEAN.replace("1.5", "lots"),
    "line 2: cpu_cores is '1,250m'": CLEAN.replace("0.25", '"1,250m"'),
    "line 2: timestamp is '01/02/2024'": CLEAN.replace("1704067200", "01/02/2024"),
    "line 3: more cells than the header": CLEAN.replace("1.5", "1,5"),
    "line 3: is not UTF-8": (HEADER + FIRST + SECOND.replace("web", "café")).encode("latin-1"),
    "save it as CSV UTF-8": CLEAN.encode("utf-16"),
    "mixes the clusters": "cluster," + HEADER + "a," + FIRST + "b," + SECOND,
    "cut short or damaged": gzip.compress(CLEAN.encode())[:-10],
}


@pytest.mark.parametrize(("message", "content"), UNREADABLE.items(), ids=UNREADABLE)
def test_names_the_place_and_cause_of_what_it_cannot_read(read, message, content):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content)


@pytest.mark.parametrize(("filler", "message"), [(b"\n", "expands more than"), (b"a", "longer than 1 MiB")])
def test_refuses_a_compression_bomb(read, filler, message):
    with pytest.raises(InputError, match=message):
        read(gzip.compress(CLEAN.encode()) + gzip.compress(filler * 2**20) * 2000)


@settings(max_examples=120)
@given(
    st.lists(st.tuples(st.integers(0, len(CLEAN)), st.sampled_from([*'",;\n\r\0-e.9 T:%', "", "é", "inf"])), max_size=4)
)
def test_a_mangled_file_is_read_or_refused_cleanly(read, edits):
    text = CLEAN
    for place, new in edits:
        text = text[:place] + new + text[place + 1 :]
    try:
        assert all(sample.namespace and sample.timestamp >= 0 for sample in to_samples(read(text).columns))
    except InputError as error:
        assert "usage.csv" in str(error)
