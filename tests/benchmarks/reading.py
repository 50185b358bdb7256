"""What reading costs: the peak memory of a run on a minute and on an hour of video, and the time to find bursts.

python tests/benchmarks/reading.py video [KEY=VALUE ...]      without keys, the frames are only read
python tests/benchmarks/reading.py bursts [N_IMAGES]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1]))

from objdisco import burst_groups
from videos import save_video

READ_ONLY = """
import pathlib, sys, objdisco
for frame in objdisco.list_folder(pathlib.Path(sys.argv[1])).sources.values():
    objdisco.ImageContext.open(frame)
"""


def picture(seed, size=(320, 240)):
    colours = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return cv2.resize(colours, size, interpolation=cv2.INTER_NEAREST)


def video(folder, overrides):
    for seconds in (60, 3600):
        frames = (picture(number // 2) for number in range(2 * seconds))
        clip = save_video(folder / f"{seconds}.mp4", frames, rate=2)
        command = [sys.executable, "-m", "objdisco", clip, "n_jobs=1", f"runs_dir={folder / 'runs'}", *overrides]
        if not overrides:
            command = [sys.executable, "-c", READ_ONLY, clip]
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        assert status == 0
        print(f"{seconds} s of video: {usage.ru_maxrss / 1024:.0f} MB at the peak, {usage.ru_utime:.0f} CPU seconds")


def bursts(folder, n_images):
    paths = [folder / f"{number}.jpg" for number in range(n_images)]
    for number, path in enumerate(paths):
        Image.fromarray(np.roll(picture(number // 3), 3 * (number % 3), axis=1)).save(path)
    cv2.setNumThreads(1)
    start = time.process_time()
    n_groups = len(set(burst_groups(paths)))
    print(f"{n_images} images in bursts of 3: {n_groups} groups, {time.process_time() - start:.0f} CPU seconds")


if __name__ == "__main__":
    what, *arguments = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        if what == "video":
            video(Path(scratch), arguments)
        else:
            bursts(Path(scratch), int(arguments[0]) if arguments else 50_000)
