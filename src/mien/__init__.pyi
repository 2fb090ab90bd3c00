from .analysis.analyzer import Analyzer as Analyzer
from .analysis.analyzer import analyze as analyze
from .analysis.stream import Stream as Stream
from .errors import InputError as InputError
from .errors import MienError as MienError
from .evaluation.evaluate import evaluate as evaluate
from .extraction.dataframe import features as features
from .extraction.transformer import FeatureExtractor as FeatureExtractor
from .formats.json import load_timeline as load_timeline
from .models.serialization import load_model as load_model
from .papers.reproduce import reproduce as reproduce
from .timeline.segment import Segment as Segment
from .timeline.timeline import Timeline as Timeline
from .training.train import train as train

__version__: str
from .formats.summary_table import summarize as summarize
