"""Every case goes through both readers, which must agree on jobs and on errors."""

import pytest

from foldline.families.openfold3.features import featurise

FASTA = ">one\nMQIF\n>two\nGSHK\n"
A3M = ">query\nMQIF\n>near\nM-gsLF\n>far\naKQVYww\n"


def alignments(manifest):
    return {job.name: job.chains[0].msa and job.chains[0].msa.name for job in manifest.jobs}


@pytest.mark.parametrize(
    "text",
    [
        A3M,
        A3M + "\0",
        "#4\t2\n" + A3M,
        "\ufeff" + A3M.replace("\n", "\r\n"),
        A3M.replace("gs", "g\ns"),
        A3M.replace("MQIF", ".MQ..IF.."),
        ">ss_pred\nCCHH\n>ss_conf\n9876\n" + A3M,
    ],
)
def test_files_as_tools_write_them(read_both, write, text):
    manifest = read_both(write("in.fasta", FASTA), [write("any name.txt", text)])
    assert not manifest.errors
    assert alignments(manifest) == {"one": "any name.txt", "two": None}
    tensors = featurise(manifest.jobs[0])
    assert tensors["msa"][2:].tolist() == [[12, 31, 10, 13], [11, 5, 19, 18]]
    assert tensors["msa_deletions"][2:].tolist() == [[0, 0, 2, 0], [1, 0, 0, 0]]


def test_a_folder_may_hold_other_proteins(read_both, write):
    match = write("msas/one.a3m", A3M)
    write("msas/other.a3m", ">query\nWWWW\n")
    write("msas/._one.a3m", b"\0\5\x16\7")
    manifest = read_both(write("in.fasta", FASTA), [match.parent, match])
    assert not manifest.errors
    assert alignments(manifest) == {"one": "one.a3m", "two": None}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (">query\nGSHR\n", "its query (4 residues, starting GSHR) is not the sequence"),
        (">query\nGS-HK\n", "must be the query"),
        (">query\ngshk\n", "must be the query"),
        ("#2,2\t1,1\n>101\t102\nGSHK\n", "alignment of a complex"),
        ("# STOCKHOLM 1.0\nquery GSHK\n//\n", "Stockholm"),
        (">ss_pred\nCCCC\n", "no query"),
        ("", "no records"),
    ],
)
def test_a_stray_file_stops_the_jobs_it_may_be_meant_for(read_both, write, text, words):
    stray = write("stray.a3m", text)
    manifest = read_both(write("in.fasta", FASTA), [write("one.a3m", A3M), stray])
    assert alignments(manifest) == {"one": "one.a3m"}
    of_file, of_job = manifest.errors
    assert (of_file.file, of_job.job) == (str(stray), "two")
    assert words in of_file.message
    assert "stray.a3m" in of_job.message


def test_a_missing_file_or_an_empty_folder_is_never_ignored(read_both, write, tmp_path):
    (tmp_path / "empty").mkdir()
    for name in ("absent.a3m", "empty"):
        manifest = read_both(write("in.fasta", FASTA), [tmp_path / name])
        assert not manifest.jobs
        assert [error.job for error in manifest.errors] == [None, "one", "two"]


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        ([A3M + ">cut\nMQ"], "0.a3m: the row at line 7 has 2 columns, but the query has 4"),
        ([A3M + ">odd\nMQ?F"], "0.a3m: the row at line 7 has '?'"),
        ([A3M + "\0>102\nGSHK\n"], "several alignments"),
        ([A3M, A3M], "1.a3m; give only one"),
    ],
)
def test_a_faulty_or_doubled_alignment_fails_only_its_job(read_both, write, texts, words):
    msas = [write(f"{index}.a3m", text) for index, text in enumerate(texts)]
    manifest = read_both(write("in.fasta", FASTA), msas)
    assert alignments(manifest) == {"two": None}
    [error] = manifest.errors
    assert error.job == "one"
    assert words in error.message
