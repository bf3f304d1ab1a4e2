"""The backend that runs workers and neural detectors as actors on a Ray cluster.

Ray reads its settings when it is imported. So `backend` and `startup`, which make those settings, import Ray
and the other modules of this folder only afterwards, inside their functions.
"""
