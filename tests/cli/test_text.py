"""Columns of sequences and of free text."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import widemargin
from widemargin.kernels import RBF, Spectrum

MOODS = ["sad", "glad"] * 15


def reviews(space=" ", words=("The", "film", "was", "a", "plot", "awful", "superb")):
    random = np.random.default_rng(0)
    return [space.join([*random.choice(words[:5], 5), words[5 + n % 2]]) for n in range(30)]


def predictions(result):
    return [row["prediction"] for row in result.rows]


@pytest.mark.parametrize("texts", [reviews(), reviews("", [*"这部电影是", "很无聊啊", "非常好看"])])
def test_text_is_learnt_from_when_there_is_nothing_else(run, write, texts):
    write("data.csv", {"id": range(1, 31), "review": texts, "mood": MOODS})
    facts = run("train data.csv -t mood -C 10 --no-probability --json").json
    assert list(facts["columns"]) == ["review"]
    assert facts["held_out"]["scores"]["accuracy"]["model"] == 1
    assert widemargin.load("model.wm").predict(texts).tolist() == MOODS


@pytest.mark.parametrize("flags", ["", "--kernel linear", "-C 10 --gamma 0.1"])
def test_text_beside_a_number_is_learnt_from(run, write, flags):
    write("data.csv", {"review": reviews(), "age": np.arange(30) * 7 % 11, "mood": MOODS})
    facts = run(f"train data.csv -t mood --json {flags}").json
    assert facts["columns"] == {"review": "text", "age": "number"}
    assert facts["held_out"]["scores"]["accuracy"]["model"] == 1
    assert "--ignore review" in run("convert model.wm model.onnx", code=1).err
    run(f"train data.csv -t mood --ignore review {flags}")
    run("convert model.wm model.onnx")


def test_text_that_tells_nothing_is_set_aside_so_that_the_model_converts(run, write):
    write("data.csv", {"note": sorted(reviews()), "size": [0.5, 2.5] * 15, "mood": MOODS})
    result = run("train data.csv -t mood -C 1 --gamma 1 --json")
    assert list(result.json["columns"]) == ["size"] and "--keep note" in result.err
    run("convert model.wm model.onnx")
    assert "note" in run("train data.csv -t mood -C 1 --gamma 1 --keep note --json").json["columns"]


def test_the_words_that_decide_are_the_reasons(run, write):
    write("data.csv", {"review": reviews(), "mood": MOODS})
    run("train data.csv -t mood --kernel linear -C 10")
    reasons = [row["reason_1"] for row in run("predict model.wm data.csv --explain").rows]
    assert [reason.split('"')[1] for reason in reasons] == ["awful", "superb"] * 15


def test_a_spectrum_kernel_on_text(run, write):
    write("data.csv", {"review": reviews(), "town": [*"abc"] * 10, "mood": MOODS})
    assert "no better than" not in run("train data.csv -t mood -C 10 --kernel spectrum").err
    assert predictions(run("predict model.wm data.csv")) == MOODS
    Path("new.txt").write_text("An awful, awful film\nIt was superb\n")
    assert predictions(run("predict model.wm new.txt")) == ["sad", "glad"]
    Path("new.txt").write_text("id,review\n1,An awful, awful film\n2,It was superb\n")
    assert "line 2" in run("predict model.wm new.txt", code=1).err


def test_single_words_are_text_too(run, write):
    write("data.csv", {"name": [f"{mood}{n}x" for n, mood in enumerate(MOODS)], "mood": MOODS})
    assert run("train data.csv -t mood --json").json["held_out"]["scores"]["accuracy"]["model"] == 1


@pytest.mark.parametrize("is_mixed", [False, True])
def test_a_string_model_saved_from_python(run, write, is_mixed):
    table = pl.DataFrame({"size": np.arange(30.0), "review": reviews()})
    write("data.csv", table.to_dict() | {"mood": MOODS})
    kernel = Spectrum().on("review") + RBF().on("size") if is_mixed else Spectrum()
    X = table if is_mixed else reviews()
    widemargin.save(model := widemargin.SVC(kernel=kernel, C=10).fit(X, MOODS), "own.wm")
    assert predictions(run("predict own.wm data.csv")) == model.predict(X).tolist()


def test_sequences_are_predicted_in_python_from_fasta_and_from_a_list(run, write):
    letters = np.random.default_rng(0).choice(list("acgt"), (30, 20))
    letters[::2, 5:13] = list("tataatgg")
    dna = ["".join(row) for row in letters]
    write("data.csv", {"dna": dna, "mood": MOODS})
    run("train data.csv -t mood -C 10 --no-probability")
    assert widemargin.load("model.wm").predict(dna).tolist() == MOODS
    fasta = f">a first\r\n{dna[0][:9].upper()}\r\n{dna[0][9:]}\r\n\r\n>b\r\n{dna[1]}"
    result = run("predict model.wm - --copy id", stdin=fasta.encode())
    assert result.out == "id,prediction\na,sad\nb,glad\n"
    assert predictions(run("predict model.wm -", stdin="\n".join(dna).encode())) == MOODS
    assert 'no column "dna"' in run("predict model.wm -", stdin=b"other\nacgt\n", code=1).err
