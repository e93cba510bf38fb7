"""Fast scikit-learn estimators for tagging sequences."""

__version__ = "0.1.0"
