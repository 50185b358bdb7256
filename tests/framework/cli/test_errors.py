import pytest

from command_line import objdisco

MISTAKES = [
    (["model=plas"], ["plas", "plsa", "lla_image"]),
    (["pipeline=sop"], ["sop", "soup", "layout"]),
    (["modle=plsa"], ["modle", "model"]),
    (["model.n_topic=3"], ["model.n_topic", "model.n_topics"]),
    (["model.n_topics=many"], ["model.n_topics", "many", "int"]),
    (["model=plsa", "model.n_topics=0"], ["model.n_topics", ">= 1"]),
    (["detector.sampling=random"], ["random", "uniform", "strength"]),
    (["evaluators=[rock]"], ["rock", "roc", "corloc"]),
    (["seed=-1"], ["seed", "-1"]),
    (["data=folder"], ["data.root"]),
    (["data=folder", "data.root=nowhere"], ["data.root", "nowhere"]),
    (["nowhere"], ["nowhere", "folder"]),
    (["model=plsa,lla"], ["-m"]),
    (["supervised=true"], ["lla_image", "lda", "ctm"]),
    (["objective=roc_au", "data.n_images=12", "observers=[]", "figures=false", "out=run"], ["roc_au", "roc_auc"]),
    (["plugins=[missing.py]"], ["missing.py"]),
    (["predict", "nowhere", "."], ["MODEL", "nowhere"]),
    (["ui", "runs_dir=runs"], ["no MLflow store"]),
    (["model=null"], ["null", "plsa"]),
    (["model.n_topics=(3"], ["Cannot read", "quotes"]),
    (["-m", "model=plsa,lla", "--cfg", "job"], ["one value"]),
    ([".", "data.root=other"], ["not both"]),
    ([".", "--out", "x"], ["out=VALUE"]),
]


@pytest.mark.parametrize(("arguments", "named"), MISTAKES, ids=[" ".join(words[:2]) for words, _ in MISTAKES])
def test_a_mistake_gets_a_short_error_that_names_it_and_the_choices(tmp_path, arguments, named):
    done = objdisco(*arguments, cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: ")
    assert "Traceback" not in done.stderr
    assert len(done.stderr) < 700
    assert [word for word in named if word not in done.stderr] == []


def test_help_is_the_products_own(tmp_path):
    text = objdisco("--help", cwd=tmp_path).stdout
    assert "objdisco FOLDER" in text
    assert "Powered by Hydra" not in text
    assert list(tmp_path.iterdir()) == []
