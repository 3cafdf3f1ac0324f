"""The native reader against the Python one on generated files, and its handling of batches."""

import random

import numpy as np
import pytest

NOISE = [
    *(bytes([byte]) for byte in b">:*#;|.-_ \t\r\n\v\f\0\x1c\x85\xa0\xffaUxB7,/"),
    *(b"\r\n", b"\xef\xbb\xbf", b"\n>", b"\n>job0\n", b"|dna", b"\n#3,4\n", b"\n>ss_pred\n"),
]


def random_sequence(rng):
    return "".join(rng.choices("ACDEFGHIKLMNPQRSTVWYX", k=rng.randint(1, 8)))


def random_a3m(rng, query):
    def cell(letter):
        return rng.choice(["", "", "", "a", "gs"]) + rng.choice([letter] * 8 + list("-BZUAW"))

    rows = [query] + ["".join(map(cell, query)) for _ in range(rng.randint(0, 12))]
    return "".join(f">row\n{row}\n" for row in rows)


def damage(rng, text, edits):
    data = bytearray(text.encode())
    for _ in range(edits):
        start = rng.randint(0, len(data))
        data[start : start + rng.randint(0, 2)] = rng.choice(NOISE)
    return bytes(data)


def test_readers_agree_on_generated_files(read_both, write):
    rng = random.Random(1)
    jobs = errors = 0
    for _ in range(250):
        pool = sorted({random_sequence(rng) for _ in range(3)})
        records = [":".join(rng.choices(pool, k=rng.randint(1, 3))) for _ in range(4)]
        fasta = "".join(f">job{index} note\n{record}\n" for index, record in enumerate(records))
        msas = [
            write(f"{index}.a3m", damage(rng, random_a3m(rng, query), rng.choice([0, 0, 1, 2])))
            for index, query in enumerate(rng.sample(pool, rng.randint(0, len(pool))))
        ]
        manifest = read_both(write("in.fasta", damage(rng, fasta, rng.randint(0, 4))), msas)
        jobs += len(manifest.jobs)
        errors += len(manifest.errors)
    assert min(jobs, errors) > 200


def test_readers_agree_past_the_row_limit(read_both, write):
    rng = random.Random(2)
    rows = ["MQIFVKTL"] + ["".join(rng.choices("ACDEFGHIKL", k=8)) for _ in range(16_500)]
    rows[1] = "a" * 300 + rows[1]
    msa = write("deep.a3m", "".join(f">row\n{row}\n" for row in rows))
    assert len(read_both(write("in.fasta", ">deep\nMQIFVKTL:GS\n"), [msa]).jobs) == 1


@pytest.mark.parametrize("text", [">a\nMTYK\n>cage\nNLYIQ\n", ">cage\nNLYIQ\n>a\nMTYK\n"])
def test_a_job_does_not_depend_on_its_neighbours(read_natively, write, text):
    alone, _ = read_natively([write("alone.fasta", ">cage\nNLYIQ\n")])
    batch, _ = read_natively([write("batch.fasta", text)])
    np.testing.assert_equal(batch["cage"], alone["cage"])


def test_names_must_differ_across_files(read_natively, write):
    files = [write("a.fasta", ">x\nGS\n>y\nGS\n"), write("b.fasta", ">x\nGA\n")]
    jobs, [error] = read_natively(files)
    assert list(jobs) == ["y"]
    assert f"line 1 of {files[0]} and line 1 of {files[1]}" in error["message"]
