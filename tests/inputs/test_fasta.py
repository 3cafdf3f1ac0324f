"""Every case goes through both readers, which must agree on jobs and on errors."""

import gzip
import os

import pydantic
import pytest

from foldline.inputs import Chain, Job, check_report

CAGE = "NLYIQWLKDGGPSSGRPPPS"
PLAIN = f">cage first design\n{CAGE}\n>pair\nGIVEQ:FVNQH\n"


def sequences(manifest):
    return {job.name: [chain.sequence for chain in job.chains] for job in manifest.jobs}


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.lower(),
        PLAIN.rstrip(),
        PLAIN.replace("\n", "\r"),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(">", "\ufeff>"),
        PLAIN.replace(">", "\n  > "),
        PLAIN.replace(":", ":\n").replace("KDG", "K\nD G\t"),
        PLAIN.replace(":", " : "),
        PLAIN.replace("PPS", "PPS*").replace(":", "*:"),
        "# designs\n" + PLAIN.replace(">pair", "; insulin\n>pair"),
        PLAIN.replace("first", "premi\xe8re").encode("latin-1"),
        PLAIN + PLAIN,
    ],
)
def test_files_as_people_save_them(read_both, write, text):
    manifest = read_both(write("in.fasta", text))
    assert sequences(manifest) == {"cage": [CAGE], "pair": ["GIVEQ", "FVNQH"]}
    assert not manifest.errors


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("sp|P0CG48|UBC_HUMAN Polyubiquitin-C, residues 1/76", "sp_P0CG48_UBC_HUMAN"),
        ("1CRN_1|Chain A|CRAMBIN|Crambe hispanica (3721)", "1CRN_1_Chain"),
        ("NP_000509.1\themoglobin", "NP_000509.1"),
        ("../../elsewhere", "elsewhere"),
        ("-rf", "rf"),
        ("=SUM(A1)", "SUM_A1_"),
        ("Aβ42", "A_42"),
        ("predictions.jsonl", "predictions_jsonl"),
        ("timings.jsonl", "timings_jsonl"),
        ("n" * 300, "n" * 120),
    ],
)
def test_names_are_made_safe(read_both, write, header, name):
    assert sequences(read_both(write("in.fasta", f">{header}\n{CAGE}\n"))) == {name: [CAGE]}


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (">bad\nMQ*IF", "chain A of bad (line 1) has '*' at position 3"),
        (">bad\nMQIF**", "'*' at position 5"),
        (">bad\nMQ:IUF", "chain B of bad (line 1) has 'U' at position 2: rare"),
        (">bad\nMQ-IF", "gaps"),
        (">bad\n1 MQIF", "'1' at position 1"),
        (">bad\nMQß", "the byte 0xC3"),
        (">bad", "chain A of bad (line 1) is empty"),
        (">bad\nMQ::IF", "chain B of bad (line 1) is empty"),
        (">bad\nMQ:", "chain B of bad (line 1) is empty"),
        (">bad one\nMQ\n>bad two\nIF", "named bad (line 1 and line 3)"),
        (">a/b\nMQ\n>a|b\nIF", "named a_b"),
        (">\nMQ", "line 1: the header's first word"),
        (">..\nMQ", "line 1: the header's first word"),
        pytest.param(">bad\n" + "G" * 5000 + ":" + "G" * 5001, "limit of 10000", id="too long"),
    ],
)
def test_a_bad_record_is_refused_and_the_rest_goes_on(read_both, write, record, words):
    path = write("in.fasta", f"{record}\n>good\n{CAGE}\n")
    manifest = read_both(path)
    assert sequences(manifest) == {"good": [CAGE]}
    [error] = manifest.errors
    assert str(error).startswith(str(path))
    assert words in str(error)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no records"),
        ("# nothing\n\n", "no records"),
        (PLAIN.encode("utf-16"), "UTF-16"),
        (PLAIN.encode("utf-16-le"), "UTF-16"),
        (PLAIN.encode("utf-16-be"), "UTF-16"),
        (gzip.compress(PLAIN.encode(), mtime=0), "gunzip"),
        (f">A|protein|empty\n{CAGE}\n>B|protein|b.a3m\n{CAGE}\n", "Boltz"),
        (f">A\n{CAGE}\n>B|ccd\nSAH\n", "line 3 names a molecule's type"),
        (f">protein|name=a\n{CAGE}\n>ligand|name=b\nCCN\n", "Chai"),
        (f"version: 1\nsequences:\n  - protein:\n      sequence: >\n        {CAGE}\n", "YAML"),
        ('{"queries": {}}', "JSON"),
        (CAGE, "before any '>' header"),
    ],
)
def test_other_kinds_of_file_are_refused_whole(read_both, write, content, words):
    manifest = read_both(write("in.fasta", content))
    assert not manifest.jobs
    [error] = manifest.errors
    assert words in error.message


def test_paths_that_are_no_fasta(read_both, write, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    os.truncate(write("huge.fasta", PLAIN), (256 << 20) + 1)
    write("query.a3m", PLAIN)
    expected = {
        "absent": "no such file",
        "pipe": "not a regular file",
        "huge.fasta": "limit of 256 MiB",
        "query.a3m": "is an alignment",
    }
    for name, words in expected.items():
        [error] = read_both(tmp_path / name).errors
        assert words in error.message


def test_chain_ids_go_on_past_z(read_both, write):
    [job] = read_both(write("in.fasta", ">many\n" + ":".join("G" * 28))).jobs
    assert [chain.id for chain in job.chains][-4:] == ["Y", "Z", "AA", "AB"]


def test_check_report_lists_each_copy_and_error(read_both, write):
    path = write("in.fasta", ">dimer\nGS:GS\n>bad\n")
    report = check_report(read_both(path))
    chains = [{"id": id, "type": "protein", "sequence": "GS", "msa": None} for id in "AB"]
    assert report["jobs"] == [{"name": "dimer", "chains": chains}]
    [error] = report["errors"]
    assert (error["file"], error["record"]) == (str(path), "bad")
    assert "empty" in error["message"]


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "../up"},
        {"name": ""},
        {"chains": []},
        {"chains": [{"id": "A", "sequence": "GU"}]},
        {"chains": [{"id": "A", "sequence": "G"}] * 2},
        {"chains": [{"id": "A", "sequence": "G" * 10_001}]},
        {"templates": []},
    ],
)
def test_a_job_made_in_code_is_validated_too(fields):
    good = {"name": "job", "chains": [Chain(id="A", sequence="G")]}
    Job(**good)
    with pytest.raises(pydantic.ValidationError):
        Job(**good | fields)
