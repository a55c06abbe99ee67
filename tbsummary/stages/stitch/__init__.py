"""Stitches files into runs.

segments  cuts each file where its steps go back
writers   tells copies, companions and concurrent workers apart
lineage   finds what each segment resumes, which gives trainings
cut       says which points of a segment a resume keeps
history   follows the resumes back from the latest segment, and closes the pauses
"""

from tbsummary.stages.stitch.history import drafts
from tbsummary.stages.stitch.lineage import Training, graft, trainings

__all__ = ["Training", "drafts", "graft", "trainings"]
