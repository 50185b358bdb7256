"""Find the kinds of object that recur in a set of images, and where they are.

Everything that programs and plugins use is exported here.
"""

from objdisco.aliases import Array, Fraction, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from objdisco.analysis import Analysis
from objdisco.compactness import topic_spread, weighted_moments
from objdisco.compiled import kernel
from objdisco.components import Component, fitted
from objdisco.corpus import Corpus, Document
from objdisco.dataset import BACKGROUND, VOID, ClassMask, Dataset, Sample, TrueObject, Truth
from objdisco.decoding import IMAGE_SUFFIXES, Header, Picture, load_image, read_header
from objdisco.errors import ObjdiscoError, UnreadableImageError, unknown
from objdisco.events import Events
from objdisco.figures import Curve, Figure, plot_curves, subplots, topic_colours
from objdisco.files import mark, whole_file, write_whole
from objdisco.fingerprint import digest, seeded_rng
from objdisco.fit_context import FitContext
from objdisco.hookspecs import hookimpl
from objdisco.images import FeatureExtractor, ImageContext, resize_smooth
from objdisco.listing import existing_folder, find_files, find_images
from objdisco.masks import Rle, box_iou, decode_mask, encode_mask, resize_labels
from objdisco.pipeline import Pipeline
from objdisco.prediction import Detection, Prediction, Result, Skipped
from objdisco.prediction_reader import PredictedImage
from objdisco.presets import preset
from objdisco.regions import Discs, Regions, Segments
from objdisco.run import Job, Run
from objdisco.run_folder import RunFolder
from objdisco.selection import DEFAULT_MIN_SCORE, Selection
from objdisco.stages import (
    DatasetReader,
    Descriptor,
    Detector,
    Evaluator,
    Exporter,
    Labeller,
    Localizer,
    Observer,
    Quantizer,
    TopicModel,
)
from objdisco.stream import ImageStream
from objdisco.sweep import Sweep
from objdisco.topics import Instance, Localization, Topics, TopicSet
from objdisco.tracking_store import LocalStore, mlflow_environment

__all__ = [
    "BACKGROUND",
    "DEFAULT_MIN_SCORE",
    "IMAGE_SUFFIXES",
    "VOID",
    "Analysis",
    "Array",
    "ClassMask",
    "Component",
    "Corpus",
    "Curve",
    "Dataset",
    "DatasetReader",
    "Descriptor",
    "Detection",
    "Detector",
    "Discs",
    "Document",
    "Evaluator",
    "Events",
    "Exporter",
    "FeatureExtractor",
    "Figure",
    "FitContext",
    "Fraction",
    "Header",
    "ImageContext",
    "ImageStream",
    "Instance",
    "Job",
    "Labeller",
    "LocalStore",
    "Localization",
    "Localizer",
    "NonNegativeFloat",
    "NonNegativeInt",
    "ObjdiscoError",
    "Observer",
    "Picture",
    "Pipeline",
    "PositiveFloat",
    "PositiveInt",
    "PredictedImage",
    "Prediction",
    "Quantizer",
    "Regions",
    "Result",
    "Rle",
    "Run",
    "RunFolder",
    "Sample",
    "Segments",
    "Selection",
    "Skipped",
    "Sweep",
    "TopicModel",
    "TopicSet",
    "Topics",
    "TrueObject",
    "Truth",
    "UnreadableImageError",
    "box_iou",
    "decode_mask",
    "digest",
    "encode_mask",
    "existing_folder",
    "find_files",
    "find_images",
    "fitted",
    "hookimpl",
    "kernel",
    "load_image",
    "mark",
    "mlflow_environment",
    "plot_curves",
    "preset",
    "read_header",
    "resize_labels",
    "resize_smooth",
    "seeded_rng",
    "subplots",
    "topic_colours",
    "topic_spread",
    "unknown",
    "weighted_moments",
    "whole_file",
    "write_whole",
]
