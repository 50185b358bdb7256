"""A picture of all the segmentations of one image."""

import numpy as np

from objdisco import Figure, ImageContext, Segments, subplots

_MAX_SHOWN = 36


def soup_figure(image: ImageContext, soup: Segments) -> Figure:
    """Each segmentation, with its segments outlined and filled with their mean colours."""
    from skimage.segmentation import find_boundaries
    from skimage.util import montage

    colours = soup.pool(image.rgb(soup.shape)).astype(np.uint8)
    groups = np.unique(soup.groups)
    tiles = []
    for group in groups[:_MAX_SHOWN]:
        members = np.flatnonzero(soup.groups == group)
        labels = (soup.membership[members].T @ members).astype(np.intp)[soup.atoms]
        tiles.append(colours[labels] * ~find_boundaries(labels, mode="inner")[..., None])
    n_columns = min(len(tiles), 6)
    grid = -(-len(tiles) // n_columns), n_columns
    sheet = montage(tiles, fill=(255, 255, 255), grid_shape=grid, padding_width=4, channel_axis=-1)
    canvas, ((axes,),) = subplots(1, 1, (11, float(np.clip(11 * sheet.shape[0] / sheet.shape[1], 1, 14)) + 0.4))
    axes.imshow(sheet)
    axes.set_title(f"{len(soup)} segments from {len(groups)} segmentations")
    axes.set_axis_off()
    return Figure("soup", canvas)
