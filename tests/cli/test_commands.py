import gzip
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sklearn.svm
from sklearn.metrics import r2_score
from sklearn.preprocessing import StandardScaler

import widemargin
from widemargin import io
from widemargin._cli.answers import as_text

FIXED = "-C 1 --gamma 0.5"


def birds(n=80, seed=0):
    random = np.random.default_rng(seed)
    big = np.arange(n) % 2
    return {
        "id": np.arange(n) + 1,
        "mass": (4000 + 900 * big + 200 * random.normal(size=n)).round(1),
        "bill": (40 + 3 * random.normal(size=n)).round(1),
        "island": random.choice(["Dream", "Biscoe"], n),
        "kind": np.array(["Adelie", "Gentoo"])[big],
    }


def without(columns, *names):
    return {name: cells for name, cells in columns.items() if name not in names}


@pytest.fixture
def trained(run, write):
    write("birds.csv", birds())
    return run(f"train birds.csv -t kind {FIXED}")


def test_one_command_tunes_scores_saves_and_verifies(run, write):
    write("birds.csv", birds())
    result = run("train birds.csv --target kind --json")
    facts = result.json
    assert facts["set_aside"].keys() == {"id"} and "--keep id" in result.err
    assert facts["search"]["rows"] == 64 and facts["held_out"]["rows"] == 16
    accuracy = facts["held_out"]["scores"]["accuracy"]
    assert accuracy["baseline"] == 0.5 and accuracy["model"] > 0.85
    assert run("inspect model.wm --json").json == facts
    assert run("verify model.wm birds.csv --json").json["status"] == "optimal"


def test_the_saved_model_is_the_one_that_scikit_learn_finds(run, write):
    data = without(birds(), "id", "island")
    weights = np.arange(80) % 3 + 1
    write("birds.csv", data | {"w": weights})
    run(f"train birds.csv -t kind --sample-weight w --class-weight gentoo=2 {FIXED}")
    X = StandardScaler().fit_transform(np.column_stack([data["mass"], data["bill"]]))
    oracle = sklearn.svm.SVC(gamma=0.5, class_weight={"Gentoo": 2}).fit(X, data["kind"], weights)
    scores = widemargin.load("model.wm").decision_function(io.read_table("birds.csv"))
    np.testing.assert_allclose(scores, oracle.decision_function(X), atol=5e-3)
    run("verify model.wm birds.csv")


def test_predict_matches_columns_by_name_and_reports_unseen_categories(run, write, trained):
    new = {"ISLAND": ["Dream", "Mars"], "kind": ["", "?!"], "bill": [40, ""], "Mass": [3900, 5000]}
    write("new.csv", new | {"id": ["007", "x"]}, delimiter=";")
    result = run("predict model.wm - --probability --copy id", stdin=Path("new.csv").read_bytes())
    assert [(r["id"], r["prediction"]) for r in result.rows] == [("007", "Adelie"), ("x", "Gentoo")]
    assert float(result.rows[0]["probability_Adelie"]) > 0.8
    assert '"Mars"' in result.err and "1 missing value" in result.err
    run("predict model.wm new.csv --json -o out.json")
    assert '"prediction": "Gentoo"' in Path("out.json").read_text()


def test_evaluate_counts_what_predict_says(run, write, trained):
    data = birds(seed=1)
    truth = np.where(np.arange(80) < 5, "Emperor", data["kind"])
    write("test.csv", without(data, "kind") | {"answer": np.char.lower(truth)})
    said = np.array([row["prediction"] for row in run("predict model.wm test.csv").rows])
    result = run("evaluate model.wm test.csv -t answer --json")
    assert result.json["scores"]["accuracy"]["model"] == np.mean(said == truth)
    assert result.json["confusion"]["labels"] == ["Adelie", "Gentoo", "emperor"]
    assert np.trace(result.json["confusion"]["counts"]) == np.sum(said == truth)


@pytest.mark.parametrize("labels", [("+1", "-1"), ("01", "02"), ("TRUE", "FALSE"), ("+", "-")])
def test_labels_come_back_as_written(run, write, labels):
    write("data.csv", {"x": [0, 5, 0.1, 5.1] * 3, "y": labels * 6})
    run(f"train data.csv -t 2 {FIXED}")
    assert [row["prediction"] for row in run("predict model.wm data.csv").rows] == [*labels] * 6
    assert run("evaluate model.wm data.csv --json").json["scores"]["accuracy"]["model"] == 1


def test_regression_does_not_depend_on_the_units(run, write):
    x = np.random.default_rng(0).uniform(-2, 2, 50)
    y = np.sin(2 * x) + np.random.default_rng(1).normal(0, 0.1, 50)
    scores = []
    for unit in (1e-4, 1e7):
        write("data.csv", {"x": x, "price": unit * (y + 5)})
        run("train data.csv -t price --gamma 1")
        run("verify model.wm data.csv")
        said = [float(row["prediction"]) for row in run("predict model.wm data.csv").rows]
        scores.append(r2_score(unit * (y + 5), said))
    assert scores[0] > 0.95 and scores[0] == pytest.approx(scores[1], abs=0.01)


def test_sequences_get_a_spectrum_kernel(run, write):
    letters = np.random.default_rng(0).choice(list("acgt"), (40, 20))
    letters[::2, 5:11] = list("tataat")
    write("dna.csv", {"class": ["+", "-"] * 20, "dna": ["".join(row) for row in letters]})
    facts = run("train dna.csv -t class --json -C 10 --report dna.html").json
    assert facts["columns"] == {"dna": "sequence"} and "Spectrum" in facts["settings"]["kernel"]
    assert facts["held_out"]["scores"]["accuracy"]["model"] >= 0.875
    result = run("predict model.wm -", stdin=b"dna\nCCCCCTATAATGGGGGCCCC\n")
    assert result.rows == [{"prediction": "+"}]
    run("verify model.wm dna.csv")


def test_hard_margin_on_xor(run, write):
    write("xor.csv", {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": list("nyyn")})
    assert "--hard-margin" in run("train xor.csv -t y --hard-margin", code=4).err
    assert not Path("model.wm").exists()
    run("train xor.csv -t y --hard-margin --kernel rbf")
    assert [row["prediction"] for row in run("predict model.wm xor.csv").rows] == list("nyyn")
    run("verify model.wm xor.csv")


def test_rare_classes_and_missing_answers(run, write):
    data = birds(30)
    write("birds.csv", data | {"kind": ["lone", "NA", "ADELIE", *data["kind"][3:]]})
    result = run("train birds.csv -t kind --kernel linear --json")
    assert result.json["classes"] == ["Adelie", "Gentoo", "lone"] and result.json["rows"] == 29
    assert "line 3" in result.err
    run("verify model.wm birds.csv")


def test_ten_rows_are_tuned_and_repeats_are_noticed(run, write):
    write("ten.csv", {"x": np.arange(10) ** 2, "y": np.arange(10) / 3})
    result = run("train ten.csv -t y --kernel linear --json")
    assert result.json["search"]["rows"] == 8 and "repeat" not in result.err
    write("same.csv", {"x": [0.5, 1.5] * 10, "y": ["a", "b"] * 10})
    assert "4 of the scored rows repeat" in run(f"train same.csv -t y {FIXED}").err


def test_a_time_limit_saves_the_model_and_shows_in_the_exit_code(run, write):
    write("birds.csv", birds())
    result = run("train birds.csv -t kind --max-time 1e-9 --json", code=3)
    assert result.json["certificate"]["status"] == "max_time" and "--max-time" in result.err
    assert len(run("predict model.wm birds.csv").rows) == 80


def test_onnx_predicts_the_same(run, trained):
    runtime = pytest.importorskip("onnxruntime")
    run("convert model.wm model.onnx")
    data = without(birds(), "id", "kind")
    labels = runtime.InferenceSession("model.onnx").run(["label"], data)[0]
    assert labels.tolist() == [row["prediction"] for row in run("predict model.wm birds.csv").rows]


def test_c_is_that_of_the_python_function(run, trained):
    run("convert model.wm birds.c --name birds")
    io.to_c(widemargin.load("model.wm"), "same.c", name="birds")
    assert Path("birds.c").read_bytes() == Path("same.c").read_bytes()
    assert "C identifier" in run("convert model.wm birds.c --name 2x", code=1).err


def test_a_compressed_model_predicts_and_explains_but_keeps_no_claims(run, trained):
    assert "Kept 6 of" in run("convert model.wm small.wm --compress 6").err
    said = run("convert model.wm small.wm --compress 0.4 --data birds.csv").err
    before, after = (run(f"predict {name}.wm birds.csv").rows for name in ("model", "small"))
    assert f"of {sum(a != b for a, b in zip(before, after, strict=True))} of 80 rows" in said
    whole, facts = (run(f"inspect {name}.wm --json").json for name in ("model", "small"))
    assert facts["support_vectors"] == round(0.4 * whole["support_vectors"])
    assert facts["certificate"] is facts["held_out"] is None and facts["compression_error"] > 0
    assert facts["settings"] == whole["settings"]
    assert "is compressed" in run("verify small.wm birds.csv", code=1).err
    assert len(run("predict small.wm birds.csv --explain").rows) == 80
    run("evaluate small.wm birds.csv --report small.html")
    for flags in "--compress 2.5", "--compress 1.0", "--data birds.csv", "--name x":
        run(f"convert model.wm other.wm {flags}", code=2)


def test_a_linear_model_has_nothing_to_compress(run):
    widemargin.save(widemargin.LinearSVC().fit([[0], [1]], [0, 1]), "flat.wm")
    assert "Leave out --compress" in run("convert flat.wm small.wm --compress 2", code=1).err


def test_a_dict_from_python_is_a_row_of_the_file(run, trained):
    row = {name: cells[1].item() for name, cells in without(birds(), "id", "kind").items()}
    expected = run("predict model.wm birds.csv").rows[1]["prediction"]
    assert widemargin.load("model.wm").predict(row).tolist() == [expected]


def test_svmlight_trains_predicts_and_converts(run):
    X = np.random.default_rng(0).uniform(-1, 1, (60, 3))
    y = np.sign(X[:, 0])
    io.write_svmlight(X, y, "train.txt", zero_based=True)
    run(f"train - {FIXED}", stdin=gzip.compress(Path("train.txt").read_bytes()))
    result = run("predict model.wm -", stdin=b"1 0:0.9\n1 0:-0.9 2000000000:1\n")
    assert result.out == "prediction\n1\n-1\n" and "Left out 1 value" in result.err
    run("convert model.wm out.model")
    run("convert out.model back.wm")
    said = run("predict back.wm train.txt").out
    assert said == run("predict model.wm train.txt").out
    oracle = sklearn.svm.SVC(gamma=0.5).fit(X, y)
    assert said.split()[1:] == [str(int(label)) for label in oracle.predict(X)]


def test_svmlight_in_raw_units_is_scaled(run):
    data = birds()
    X = np.column_stack([data["mass"], data["bill"]])
    io.write_svmlight(X, data["kind"] == "Gentoo", "train.txt")
    facts = run(f"train train.txt {FIXED} --json").json
    assert facts["held_out"]["scores"]["accuracy"]["model"] > 0.85
    run("verify model.wm train.txt")
    assert "--no-scale" in run("convert model.wm out.model", code=1).err


def test_a_model_saved_from_python(run, write):
    data = without(birds(), "id", "island")
    write("birds.csv", data)
    X = io.read_table("birds.csv").select("bill", "mass")
    model = widemargin.LinearSVC().fit(X, data["kind"])
    widemargin.save(model, "own.wm")
    said = [row["prediction"] for row in run("predict own.wm birds.csv").rows]
    assert said == model.predict(X).tolist()
    scores = run("evaluate own.wm birds.csv -t kind --json").json["scores"]
    assert scores["accuracy"]["model"] == model.score(X, data["kind"])
    assert "LinearSVC" in run("inspect own.wm").out


def test_verify_fails_on_changed_data(run, write, trained):
    outside = min(set(range(80)) - set(widemargin.load("model.wm")[-1].support_))
    changed = birds()
    changed["kind"][outside] = changed["kind"][outside + 1]
    write("changed.csv", changed)
    assert "Not shown optimal" in run("verify model.wm changed.csv", code=3).out
    write("other.csv", birds(seed=1))
    assert "training data" in run("verify model.wm other.csv", code=1).err
    write("short.csv", birds(40))
    assert "learnt from 80" in run("verify model.wm short.csv", code=1).err


def test_mistakes_get_a_message_and_lose_nothing(run, write, trained):
    write("slip.csv", birds() | {"bill": ["4O", *birds()["bill"][1:]]})
    write("narrow.csv", without(birds(), "mass"))
    Path("wide.txt").write_text("1 1:1\n-1 2000000000:1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for command, code, words in [
        ("train birds.csv", 2, '"island"'),
        ("train birds.csv -t knd", 1, 'no column "knd". Did you mean "kind"?'),
        ("predict model.wm birds.csv -o out.xls", 2, ".xlsx"),
        ("train absent.csv -t kind", 1, "absent.csv: No such file"),
        ("train slip.csv -t kind", 1, "--categorical bill"),
        ("train wide.txt", 1, "line 2: index 2000000000 is above the limit"),
        ("train birds.csv -t kind -o birds.csv", 1, "would replace"),
        ("train birds.csv -t kind -o no/model.wm", 1, "no folder"),
        ("train birds.csv -t kind -C 0", 2, "above 0"),
        ("train birds.csv -t kind --kernel linear --gamma 1", 2, "--gamma has no effect"),
        ("train birds.csv -t kind --scoring rmse", 2, "accuracy"),
        ("train birds.csv -t kind --task regression", 1, "needs numbers"),
        ("train birds.csv -t kind --class-weight Emu=2", 2, '"Gentoo"'),
        ("train birds.csv -t kind --colour red", 2, "--colour"),
        ("train birds.csv -t mass --task classification", 1, "too many"),
        ("predict model.wm narrow.csv", 1, '"mass"'),
        ("predict model.wm narrow.csv", 1, "empty cells are filled in"),
        ("predict model.wm slip.csv", 1, 'line 2, column "bill"'),
        ("predict model.wm wide.txt", 1, "svmlight"),
        ("predict birds.csv model.wm", 1, "birds.csv"),
        ("convert model.wm out.txt", 2, "--to"),
        ("train birds.csv -t kind --decimal x", 2, "--decimal must be"),
        ("learn", 2, "learn"),
    ]:
        result = run(command, code=code)
        assert words in result.err and not result.out, command
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_formulas_stay_text_and_numbers_stay_numbers(run, write):
    for text in ("=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "-1+cmd|' /C calc'!A0"):
        assert as_text(text) == f"'{text}"
    for cell in ("-1", "+1", "-1.5e-3", "-", "a=b", "a; b", -1, -2.5, None):
        assert as_text(cell) == cell
    assert as_text("a;=A1") == "a;'=A1"
    write("data.csv", {"=x": [0, 5, 0.1, 5.1], "y": ["=A1", "\x1b[2Jb"] * 2})
    result = run(f"train data.csv -t y {FIXED}")
    assert "\x1b" not in result.out + result.err + run("inspect model.wm").out
    assert run("predict model.wm data.csv --copy =x").rows[0] == {"'=x": "0", "prediction": "'=A1"}


def test_help_and_a_missing_extra(run, monkeypatch):
    assert "--hard-margin" in run("train --help").out
    monkeypatch.setitem(sys.modules, "cyclopts", None)
    assert "pip install 'widemargin[cli]'" in run("--help", code=1).err


def test_python_dash_m():
    command = [sys.executable, "-m", "widemargin", "--version"]
    assert subprocess.check_output(command, text=True).strip() == widemargin.__version__


def test_the_line_of_the_names_can_be_stated(run):
    Path("data.csv").write_text("left,right\nx,y\n" + "0,a\n5,b\n" * 2)
    assert run(f"train data.csv -t y --header-line 2 {FIXED} --json").json["classes"] == ["a", "b"]
    assert "no effect" in run("train data.csv --header-line 2 --no-header", code=2).err


def test_the_commands_of_the_demo(run):
    demo = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "command_line.py"))
    demo["write_tables"](Path())
    _, predicted, _ = map(run, demo["COMMANDS"])
    assert [row["prediction"] for row in predicted.rows] == ["malignant", "malignant", "benign"]
