import numpy as np
from PIL import Image

from known_runs import save, scene, write
from objdisco import VOID
from objdisco_plugins.datasets.msrc import Msrc


def names(samples):
    return {sample.file_name for sample in samples}


def test_the_official_download_has_bmps_and_no_lists(tmp_path):
    cow, grass, horse, void, stray = (0, 0, 128), (0, 128, 0), (128, 0, 128), (0, 0, 0), (0, 1, 128)
    for stem in (f"{kind}_{index}_s" for kind in (1, 2) for index in range(20)):
        save(tmp_path / f"Images/{stem}.bmp", scene(size=(5, 1)))
        save(tmp_path / f"GroundTruth/{stem}_GT.bmp", Image.fromarray(np.uint8([[cow, grass, horse, void, stray]])))
    write(tmp_path / "Images/Thumbs.db", "x")
    dataset = Msrc(root=tmp_path).load()
    assert (len(dataset.train), len(dataset.test)) == (18, 18)
    assert not names(dataset.train) & names(dataset.test)
    assert dataset.test[0].truth.class_map(dataset.classes).tolist() == [[3, 1, VOID, VOID, VOID]]
    assert len(Msrc(root=tmp_path, train="train+val").load().train) == 22
    assert names(Msrc(root=tmp_path, split_seed=1).load().test) != names(dataset.test)

    write(tmp_path / "Splits/Train.txt", "1_1_s.bmp\n")
    write(tmp_path / "Splits/Test.txt", "2_1_s\n")
    assert names(Msrc(root=tmp_path).load().test) == {"Images/2_1_s.bmp"}


def test_real_files(real_data):
    dataset = Msrc(root=real_data / "msrc2").load()
    assert (len(dataset.train), len(dataset.test), len(dataset.classes)) == (276, 256, 21)
    assert all(sample.truth.mask for sample in dataset.train + dataset.test)
