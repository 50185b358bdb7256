import os
import threading
import time

import numpy as np
import pytest

from command_line import wait_until
from known_runs import GREEN, command, save, scene, write
from objdisco.base.fingerprint import digest
from objdisco.engine import cache as cache_module
from objdisco.engine.cache import Cache
from pausing_runs import N_IMAGES, Project


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    assert project.run() == 0
    return project


def rerun(project, *overrides):
    """The results of a second run, and how many of each step it took."""
    for log in project.control.glob("*.log"):
        log.unlink()
    out = project.folder / f"out_{len(list(project.folder.glob('out*')))}"
    assert project.run(f"out={out}", *overrides) == 0
    steps = {log.stem: len(project.steps(log.stem)) for log in project.control.glob("*.log") if log.stem != "finish"}
    return project.results(out), steps


def stored(cache, section, kilobytes, seconds=0.0, inner=None):
    def compute():
        if inner:
            inner()
        time.sleep(seconds)
        return np.zeros(1000 * kilobytes, np.uint8)

    cache.get_or_compute(section, digest(section), compute)


def sections(cache):
    return sorted(entry.section for entry in cache.entries())


def test_a_repeated_run_computes_nothing_even_for_renamed_files(project):
    assert rerun(project) == (project.results(), {})
    (project.images / "3.png").rename(project.images / "other.png")
    assert rerun(project)[1] == {}


def test_damaged_entries_are_computed_again(project):
    paths = sorted(project.cache.rglob("*.entry"))
    contents = [path.read_bytes() for path in paths]
    for index, (path, data) in enumerate(zip(paths, contents, strict=True)):
        flipped = data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]
        path.write_bytes([b"", data[: len(data) // 2], flipped, bytes(len(data)), contents[index - 1]][index % 5])
    results, steps = rerun(project)
    assert results == project.results()
    assert steps["detect"] == steps["localize"] == N_IMAGES
    assert rerun(project)[1] == {}


def test_an_edited_image_is_computed_again_though_its_name_size_and_time_are_the_same(project):
    path = save(project.images / "new.bmp", scene(seed=99))
    before, status = rerun(project)[0], path.stat()
    save(path, scene((GREEN, (20, 20, 60, 50)), seed=99))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size
    results, steps = rerun(project)
    assert (steps["detect"], steps["fit_quantizer"], steps["fit_model"]) == (1, 1, 1)
    assert before != results == rerun(project, f"cache_dir={project.folder / 'cold'}")[0]


@pytest.mark.parametrize(
    ("change", "first", "n_steps"),
    [("detector.count=30", "detect", 7), ("model.power=2", "infer", 3), ("seed=1", "detect", 7)],
)
def test_a_changed_parameter_repeats_its_stage_and_the_later_ones(project, change, first, n_steps):
    results, steps = rerun(project, change)
    assert (steps[first], len(steps)) == (N_IMAGES, n_steps)
    assert project.results() != results == rerun(project, change, f"cache_dir={project.folder / 'cold'}")[0]


def test_a_full_cache_drops_what_is_cheapest_for_its_size_and_then_what_has_lain_unused(tmp_path):
    cache = Cache(tmp_path)
    stored(cache, "pooled", 30, inner=lambda: stored(cache, "pass", 50, seconds=0.5))  # the wait is the pass's own
    stored(cache, "last_year", 10, seconds=0.2)
    stored(cache, "small", 10, seconds=0.2)
    (old,) = (entry.path for entry in cache.entries() if entry.section == "last_year")
    os.utime(old, (0, time.time() - 365 * 86400))
    cache.shrink(65_000)
    assert sections(cache) == ["pass", "small"]


def test_the_limit_holds_while_a_run_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(cache_module, "_SHRINK_SECONDS", 0.01)
    n_threads = threading.active_count()
    with Cache(tmp_path).kept_within(25_000):
        for index in range(4):
            Cache(tmp_path).get_or_compute("s", digest(index), lambda: np.zeros(10_000, np.uint8))
        wait_until(lambda: len(sections(Cache(tmp_path))) == 2, seconds=30)
    wait_until(lambda: threading.active_count() <= n_threads, seconds=30)


def test_a_run_that_keeps_losing_its_entries_gives_the_same(project, monkeypatch):
    monkeypatch.setattr(cache_module, "_SHRINK_SECONDS", 0.001)
    monkeypatch.setattr(cache_module, "_SHRINK_SHARE", 0.5)
    assert rerun(project, "cache_limit_gb=0.00001")[0] == project.results()
    assert 0 < sum(entry.size for entry in Cache(project.cache).entries()) <= 10_000


def test_the_command_shows_the_cache_and_clears_only_its_own_files(project, capsys, monkeypatch):
    section = next(project.cache.rglob("detector/?"))
    abandoned, being_written = (write(section / f".{digest(name)}.partial", "x") for name in "ab")
    os.utime(abandoned, (0, 0))
    elsewhere = write(project.folder / f"elsewhere/a/{digest(1)}.entry", "x")
    (section.parent.parent / "link").symlink_to(elsewhere.parent.parent)
    others = [write(folder / name, "x") for folder in (project.cache, section) for name in ("notes.txt", "my.entry")]
    results = project.results()

    monkeypatch.chdir(project.folder)
    assert command("cache") == 0
    assert ["descriptor", str(N_IMAGES), "entries"] in [
        line.split()[:3] for line in capsys.readouterr().out.split("\n")
    ]
    monkeypatch.chdir(project.images)
    assert command("cache", "clear", f"cache_dir={project.cache}") == 0
    assert command("cache", f"runs_dir={project.folder / 'runs'}") == 0
    assert "holds 0.0 MB" in capsys.readouterr().out
    assert not list(Cache(project.cache).entries())
    assert not abandoned.exists()
    assert all(path.exists() for path in (being_written, elsewhere, *others))
    assert project.results() == results


def test_the_command_makes_no_folder_and_names_a_mistake(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert [command("cache", *words) for words in ([], ["clear"], ["clear", "cachedir=x"], ["clean"])] == [0, 0, 1, 1]
    assert "Did you mean 'cache_dir'" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
