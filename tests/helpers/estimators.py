"""Every public estimator, found automatically, by what it reads."""

import importlib
import inspect
import pkgutil

from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

import skseq


def discover():
    for module in pkgutil.iter_modules(skseq.__path__):
        if not module.name.startswith("_"):
            module = importlib.import_module(f"skseq.{module.name}")
            for item in (getattr(module, name) for name in module.__all__):
                is_estimator = inspect.isclass(item) and issubclass(item, BaseEstimator)
                if is_estimator and not inspect.isabstract(item):
                    yield item


ESTIMATORS = list(discover())
OF_SENTENCES = [kind for kind in ESTIMATORS if get_tags(kind()).input_tags.dict]
OF_TEXTS = [kind for kind in ESTIMATORS if get_tags(kind()).input_tags.one_d_array]
