"""Every contender behind one interface."""

from benchmarks.job import OURS
from benchmarks.learners.base import Learner
from benchmarks.learners.ours import Ours
from benchmarks.learners.peers import YDF, LightGBM, OneDAL, ScikitLearn, XGBoost
from benchmarks.learners.weka import J48, Id3

PEERS: dict[str, type[Learner]] = {
    "scikit-learn": ScikitLearn,
    "oneDAL": OneDAL,
    "LightGBM": LightGBM,
    "XGBoost": XGBoost,
    "YDF": YDF,
    "J48": J48,
    "Id3": Id3,
}
LEARNERS: dict[str, type[Learner]] = {OURS: Ours, **PEERS}
