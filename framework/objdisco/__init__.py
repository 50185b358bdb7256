"""Find the kinds of object that recur in a set of images, and where they are.

Everything that programs and plugins use is exported here.
"""

from objdisco.base.aliases import Array, Fraction, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from objdisco.base.commands import Command
from objdisco.base.compiled import kernel
from objdisco.base.components import Component, Role, fitted
from objdisco.base.errors import ObjdiscoError, UnreadableImageError, unknown
from objdisco.base.events import Events
from objdisco.base.files import mark, whole_file, write_whole
from objdisco.base.fingerprint import digest, seeded_rng
from objdisco.cli.options import options
from objdisco.config.presets import preset
from objdisco.data.coco_records import coco_annotation, coco_box, coco_file, rle_of_counts, rle_of_polygons
from objdisco.data.compactness import topic_spread, weighted_moments
from objdisco.data.corpus import Corpus, Document
from objdisco.data.dataset import (
    BACKGROUND,
    VOID,
    Box,
    ClassMask,
    Dataset,
    Sample,
    Source,
    TrueObject,
    Truth,
    VideoFrame,
)
from objdisco.data.figures import Curve, Figure, plot_curves, subplots, topic_colours
from objdisco.data.interop import objects_table, topics_table
from objdisco.data.mask_regions import Masks
from objdisco.data.masks import (
    Rle,
    box_iou,
    decode_mask,
    decode_window,
    encode_box,
    encode_mask,
    encode_window,
    mask_area,
    mask_box,
    resize_labels,
)
from objdisco.data.prediction import Detection, Prediction, Result, Skipped
from objdisco.data.regions import Discs, Regions, Segments
from objdisco.data.selection import DEFAULT_MIN_SCORE, Selection
from objdisco.data.suppression import distinct_boxes, non_maximum_suppression
from objdisco.data.topics import Instance, Localization, Topics, TopicSet
from objdisco.engine.analysis import Analysis
from objdisco.engine.fit_context import FitContext
from objdisco.engine.pipeline import Pipeline
from objdisco.engine.stream import ImageStream
from objdisco.hookspecs import hookimpl
from objdisco.images.bursts import burst_groups
from objdisco.images.context import FeatureExtractor, ImageContext, resize_smooth, source_digest
from objdisco.images.decoding import IMAGE_SUFFIXES, Header, Picture, load_image, read_header
from objdisco.images.listing import (
    Listing,
    existing_folder,
    file_of,
    find_files,
    find_images,
    list_folder,
    note_of,
    source_of,
)
from objdisco.images.video import VIDEO_SUFFIXES
from objdisco.runs.exporting import Contents, Export, export_formats, export_run, preview_export
from objdisco.runs.run import Job, MeasuredOn, Run
from objdisco.runs.sweep import Sweep
from objdisco.stages import (
    DatasetReader,
    Descriptor,
    Detector,
    Evaluator,
    Exporter,
    Labeller,
    Localizer,
    Observer,
    PipelineStage,
    Predictor,
    Quantizer,
    Stage,
    TopicModel,
    Workload,
)
from objdisco.storage import corrections_format
from objdisco.storage.corrections import Corrections, Decisions
from objdisco.storage.corrections_guesses import Guesses
from objdisco.storage.models import restore_model, revise_model
from objdisco.storage.prediction_reader import PredictedImage
from objdisco.storage.run_folder import RunFolder
from objdisco.storage.tracking_store import HEADLINE_TAG, LocalStore, mlflow_environment

__all__ = [
    "BACKGROUND",
    "DEFAULT_MIN_SCORE",
    "HEADLINE_TAG",
    "IMAGE_SUFFIXES",
    "VIDEO_SUFFIXES",
    "VOID",
    "Analysis",
    "Array",
    "Box",
    "ClassMask",
    "Command",
    "Component",
    "Contents",
    "Corpus",
    "Corrections",
    "Curve",
    "Dataset",
    "DatasetReader",
    "Decisions",
    "Descriptor",
    "Detection",
    "Detector",
    "Discs",
    "Document",
    "Evaluator",
    "Events",
    "Export",
    "Exporter",
    "FeatureExtractor",
    "Figure",
    "FitContext",
    "Fraction",
    "Guesses",
    "Header",
    "ImageContext",
    "ImageStream",
    "Instance",
    "Job",
    "Labeller",
    "Listing",
    "LocalStore",
    "Localization",
    "Localizer",
    "Masks",
    "MeasuredOn",
    "NonNegativeFloat",
    "NonNegativeInt",
    "ObjdiscoError",
    "Observer",
    "Picture",
    "Pipeline",
    "PipelineStage",
    "PositiveFloat",
    "PositiveInt",
    "PredictedImage",
    "Prediction",
    "Predictor",
    "Quantizer",
    "Regions",
    "Result",
    "Rle",
    "Role",
    "Run",
    "RunFolder",
    "Sample",
    "Segments",
    "Selection",
    "Skipped",
    "Source",
    "Stage",
    "Sweep",
    "TopicModel",
    "TopicSet",
    "Topics",
    "TrueObject",
    "Truth",
    "UnreadableImageError",
    "VideoFrame",
    "Workload",
    "box_iou",
    "burst_groups",
    "coco_annotation",
    "coco_box",
    "coco_file",
    "corrections_format",
    "decode_mask",
    "decode_window",
    "digest",
    "distinct_boxes",
    "encode_box",
    "encode_mask",
    "encode_window",
    "existing_folder",
    "export_formats",
    "export_run",
    "file_of",
    "find_files",
    "find_images",
    "fitted",
    "hookimpl",
    "kernel",
    "list_folder",
    "load_image",
    "mark",
    "mask_area",
    "mask_box",
    "mlflow_environment",
    "non_maximum_suppression",
    "note_of",
    "objects_table",
    "options",
    "plot_curves",
    "preset",
    "preview_export",
    "read_header",
    "resize_labels",
    "resize_smooth",
    "restore_model",
    "revise_model",
    "rle_of_counts",
    "rle_of_polygons",
    "seeded_rng",
    "source_digest",
    "source_of",
    "subplots",
    "topic_colours",
    "topic_spread",
    "topics_table",
    "unknown",
    "weighted_moments",
    "whole_file",
    "write_whole",
]
