"""Pictures of one image's topics: how much there is of each, and where."""

import numpy as np

from objdisco import Analysis, Figure, subplots
from objdisco_plugins.common.topic_titles import topic_titles
from objdisco_plugins.soup.candidates import ResponseMaps

_MAX_BARS = 60
_N_COLUMNS = 4
_N_MAPS = 7


def topic_distribution_figure(analysis: Analysis) -> Figure:
    """The image beside a bar for each topic's share of it."""
    shares, names = analysis.topics.image, topic_titles(analysis.topic_set)
    assert shares is not None
    shown = np.sort(np.argsort(-shares)[:_MAX_BARS])
    canvas, ((picture, bars),) = subplots(1, 2, (6, 3.8))
    picture.imshow(analysis.image.rgb(analysis.regions.shape))
    picture.set_axis_off()
    colours = ["#d55e00" if topic in analysis.topic_set.things else "#7f7f7f" for topic in shown]
    bars.bar(np.arange(len(shown)), shares[shown], color=colours)
    bars.set_xticks(np.arange(len(shown)), [names[k] for k in shown], rotation=90, size=7, parse_math=False)
    bars.set(ylabel="share of the image's regions", title="Topics (objects in orange)")
    return Figure("topic_distribution", canvas)


def response_figure(analysis: Analysis, maps: ResponseMaps) -> Figure:
    """The image, and the responses of its strongest topics."""
    strongest, names = np.argsort(-maps.values.sum(axis=0))[:_N_MAPS], topic_titles(analysis.topic_set)
    canvas, grid = subplots(len(strongest) // _N_COLUMNS + 1, _N_COLUMNS, (2.8, 2.3))
    grid[0, 0].imshow(analysis.image.rgb(analysis.regions.shape))
    for axes, topic in zip(grid.flat[1:], strongest, strict=False):
        shading = axes.imshow(maps[topic], vmin=0, vmax=1, cmap="magma")
        axes.set_title(names[topic], parse_math=False)
    for axes in grid.flat:
        axes.set_axis_off()
    canvas.colorbar(shading, ax=grid, shrink=0.6, label="response")
    return Figure("response_maps", canvas)
