from pathlib import Path

import skseq

project = "skseq"
copyright = "2027, the skseq developers"
release = skseq.__version__

myst_heading_anchors = 3
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "examples"]
html_theme = "furo"

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    # The methods of skseq's own base classes, and not those of these.
    "inherited-members": "BaseEstimator,BaseCrossValidator,ClassNamePrefixFeaturesOutMixin,"
    "ClassifierMixin,TransformerMixin,_MetadataRequester,_SetOutputMixin,tuple,list",
}
napoleon_use_ivar = True
napoleon_use_param = False
napoleon_use_rtype = False

sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "default_thumb_file": str(Path(__file__).with_name("tagged.png")),
    "download_all_examples": False,
    "within_subsection_order": "FileNameSortKey",
    "write_computation_times": False,
}


def skip_routing(app, what, name, obj, skip, options):
    """scikit-learn documents the methods that it generates."""
    return True if name.endswith("_request") else None


def setup(app):
    app.connect("autodoc-skip-member", skip_routing)
