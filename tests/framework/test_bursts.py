import numpy as np
import pytest
from PIL import Image, ImageEnhance

from known_runs import RED, save, write
from objdisco import burst_groups, find_images, list_folder
from objdisco_plugins.datasets.folder import Folder
from videos import save_video


def landscape(seed):
    colours = np.random.default_rng(seed).integers(30, 200, (6, 8, 3), np.uint8)
    return Image.fromarray(colours).resize((240, 180), Image.Resampling.BICUBIC)


def with_animal(image, x, y):
    image = image.copy()
    image.paste(RED, (x, y, x + 30, y + 24))
    return image


@pytest.fixture
def bursts(tmp_path):
    for seed in range(6):
        photo = landscape(seed)
        shots = [photo, photo, photo.resize((120, 90)), photo.crop((9, 5, 240, 180)), photo.rotate(1.5)]
        for number, shot in enumerate([*shots, ImageEnhance.Brightness(photo).enhance(1.2)]):
            save(tmp_path / f"{number}_{seed}.jpg", shot, quality=60)
    return tmp_path


def test_copies_and_near_duplicates_share_a_number_whatever_their_order(bursts):
    paths = [*(bursts / name for name in find_images(bursts)), write(bursts / "broken.jpg", b"")]
    groups = burst_groups(paths)
    assert sorted(groups[:6]) == list(range(6))
    assert groups.tolist() == [*groups[:6].tolist() * 6, 6]
    assert burst_groups(paths[::-1]).tolist() == groups[::-1].tolist()
    assert burst_groups([]).tolist() == []


@pytest.mark.parametrize("seed", range(3))
def test_a_generated_split_keeps_bursts_whole(bursts, seed):
    dataset = Folder(root=bursts, test_fraction=0.3, split_seed=seed).load()
    train, test = ({sample.file_name[2] for sample in split} for split in (dataset.train, dataset.test))
    assert (len(train), len(test), len(dataset.test)) == (4, 2, 12)


def test_a_fixed_camera_is_not_one_group():
    frames = [np.asarray(with_animal(landscape(0), 5 * step, 60 + step)) for step in range(40)]
    assert np.bincount(burst_groups(frames)).max() <= 20


def test_the_camera_s_clock_joins_shots_in_which_the_subject_moves(tmp_path):
    paths = []
    for number, time in enumerate(["10:00:58", "10:00:59", "10:01:00", "10:01:01", "10:01:02", "10:01:03", "16:00:00"]):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"2026:05:01 {time}"
        paths.append(save(tmp_path / f"{number}.jpg", with_animal(landscape(0), 33 * number, 20 * number), exif=exif))
    groups = burst_groups(paths)
    assert len(set(groups[:6])) == 1
    assert groups[6] != groups[0]


def test_a_video_is_one_group_unless_it_is_most_of_the_images(tmp_path):
    for seed, name in enumerate(("a.mp4", "b.mp4")):
        save_video(tmp_path / name, [np.asarray(landscape(100 * seed + step // 2)) for step in range(20)], rate=1)
    frames = list(list_folder(tmp_path).sources.values())
    groups = burst_groups(frames)
    assert (len(set(groups[:20])), len(set(groups[20:])), len(set(groups))) == (1, 1, 2)
    alone = burst_groups(frames[:20])
    assert np.bincount(alone).tolist() == [4] * 5
    assert np.count_nonzero(np.diff(alone)) == 4


@pytest.mark.parametrize("name", ["chess", "camera_trap"])
def test_real_fixed_cameras(real_data, name):
    root = real_data / "field" / name
    groups = burst_groups([root / name for name in find_images(root)])
    assert np.bincount(groups).max() <= len(groups) // 8


def test_a_trap_s_burst_stays_whole_when_the_animal_leaves(tmp_path):
    rng, paths = np.random.default_rng(0), []
    for hour in range(12):
        for second in range(3):
            noise = rng.normal(0, 3, (180, 240, 3))
            shot = Image.fromarray((np.asarray(landscape(0)) + noise).astype(np.uint8))
            exif = Image.Exif()
            exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 {hour:02d}:00:0{second}"
            shot = shot if second else with_animal(shot, 15 * hour, 10 * hour)
            paths.append(save(tmp_path / f"{hour}_{second}.jpg", shot, exif=exif))
    groups = burst_groups(paths).reshape(12, 3)
    assert (groups == groups[:, :1]).all()
    assert len(set(groups[:, 0])) > 1
