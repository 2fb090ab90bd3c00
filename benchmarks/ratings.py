"""Concordance of regression on CREMA-D's listener votes and intensity levels, on unseen speakers.

Usage: ratings.py votes|levels FEATURE_SET
"""

import sys

import numpy as np
from clips import read_manifest
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mien


def main() -> None:
    """Print the metrics for the targets and the feature set on the command line."""
    task, feature_set = sys.argv[1:]
    clips = read_manifest("cremad")
    if task == "votes":
        votes = clips.filter(like="votes_").astype(float)
        shares = votes.div(votes.sum(axis=1), axis=0)
        clips = clips.assign(**shares, split=np.where(clips.speaker.astype(int) % 5, "train", "test"))
        results = [mien.evaluate(clips, target=list(shares), features=feature_set, fold_column="split")]
    else:
        clips["intensity"] = clips.level.map({"LO": 1, "MD": 2, "HI": 3})
        linear_ridge = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(10, 1e5, 9)))
        results = [
            mien.evaluate(clips, target="intensity", features=feature_set, recipe=recipe)
            for recipe in (None, linear_ridge)
        ]
    for result in results:
        print(result, flush=True)


if __name__ == "__main__":
    main()
