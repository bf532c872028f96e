import gzip
import io
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prefloop.formats.ledger import Ledger
from prefloop.formats.limits import LONGEST_RECORD, MIB, MOST_COLUMNS, MOST_RESPONSES, MOST_VALUES
from prefloop.formats.native import read_line
from prefloop.formats.records import PromptRecord

MOST_MEMORY = 600 * MIB
READ_AND_MEASURE = """
import re, sys
from pathlib import Path
from prefloop.formats.errors import FileError
from prefloop.formats.reading import Input, read_records
try:
    print(sum(1 for _ in read_records(Input(Path(sys.argv[1]), "upload"))))
except FileError as error:
    print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def gzip_bomb():
    return gzip.compress(b"\n" * 16 * MIB) * 64


def zip_bomb():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 64 * MIB)
    return data.getvalue()


def parquet(column):
    data = io.BytesIO()
    pq.write_table(pa.table({"prompt": column}), data, compression="zstd", store_schema=False)
    return data.getvalue()


def one_text_many_times():
    texts = pa.DictionaryArray.from_arrays([0] * 4000, ["x" * MIB])
    return parquet(pa.ListArray.from_arrays([0, 4000], texts))


BOMBS = {
    "gzip": (gzip_bomb, "unpacks to more than 500 times its size"),
    "xlsx": (zip_bomb, "unpacks to more than 500 times its size"),
    "parquet page": (lambda: parquet(["x" * 48 * MIB]), "unpacks to more than 500 times"),
    "parquet dictionary": (one_text_many_times, "line 1: the line or record is longer than 64"),
    "line": (lambda: b'{"prompt": "Q"}\n' + b"x" * (LONGEST_RECORD + MIB), "line 2: the line or"),
    "array": (lambda: b'[{"prompt": "' + b"x" * 2 * LONGEST_RECORD, "longer than 64 MiB"),
    "cell": (lambda: b'prompt\n"' + (b"x" * 999 + b"\n") * 70_000, "line 2: the line or record"),
    "lists": (lambda: b'{"x": [' + b"[]," * 8 * MOST_VALUES + b"1]}", "more than 2,000,000 values"),
    "cells": (lambda: b"prompt,a,b\n" + b"," * 20 * MOST_VALUES, "more than 2,000,000 values"),
}


def read_apart(path):
    command = [sys.executable, "-c", READ_AND_MEASURE, path]
    outcome, peak = subprocess.check_output(command, text=True).splitlines()
    path.unlink()
    return outcome, int(peak) * 1024


@pytest.mark.parametrize("name", BOMBS)
def test_a_file_past_a_limit_is_refused_in_little_memory(files, name):
    make, message = BOMBS[name]
    outcome, peak = read_apart(files.save(make()))
    assert message in outcome
    assert peak < MOST_MEMORY


def test_an_array_on_one_line_streams(files):
    record = b'{"prompt": "' + b"x" * 50_000 + b'"}'
    _, small = read_apart(files.save(b"[" + record + b"]"))
    outcome, large = read_apart(files.save(b"[" + b",".join([record] * 2000) + b"]"))
    assert outcome == "2000"
    assert large - small < 30 * MIB


@pytest.mark.parametrize("opening", ['{"x": ', "["])
@pytest.mark.parametrize("depth", [250, 100_000])
def test_deep_nesting_is_refused(files, opening, depth):
    closing = "}" if opening != "[" else "]"
    assert "nested more than 200" in files.error(opening + "[" * depth + "]" * depth + closing)


def test_a_row_with_too_many_columns_is_refused(files):
    names = ["prompt", *(f"c{number}" for number in range(MOST_COLUMNS))]
    for content in (",".join(names), [dict.fromkeys(names, "Q")]):
        assert "line 1: the row has more than 20,000 columns" in files.error(content)


def test_a_prompt_with_too_many_responses_is_refused_at_the_line_that_passes_the_limit(files):
    table = "prompt,response\n" + "".join(f"Q,{n}\n" for n in range(MOST_RESPONSES + 5))
    assert f"line {MOST_RESPONSES + 2}: prompt" in files.error(table)


def test_a_response_of_several_megabytes_is_read_from_any_text_container(files):
    long = "word, " * 500_000
    pair = {"prompt": "Q", "chosen": long, "rejected": "no"}
    for content in ([pair], [[pair]], f'prompt,chosen,rejected\nQ,"{long}",no'):
        assert files.votes(content) == [("Q", long, "no", "a")]


def test_a_stored_prompt_that_has_outgrown_the_limit_still_opens_and_takes_votes():
    responses = [{"id": f"r{number}", "text": "x"} for number in range(MOST_RESPONSES + 1)]
    stored, ledger = PromptRecord(id="p", prompt="Q", responses=responses), Ledger()
    ledger.add_prompt(stored)
    vote = read_line({"prompt_id": "p", "a": "r0", "b": "r1", "winner": "a"})
    assert list(ledger.read("file", [(1, stored), (2, vote)])) == []
    assert len(ledger.judgements()) == 1
    scored = PromptRecord(id="p", prompt="Q", responses=[responses[0] | {"scores": {"judge": 1}}])
    assert len(list(ledger.read("scores", [(1, scored)]))) == 1
