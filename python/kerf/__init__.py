"""Runs one model across many cores, GPUs and machines. docs/python.md is the manual."""

from kerf._library import Error, version
from kerf.frameworks import from_jax, from_torch
from kerf.model import Model, Plan
from kerf.text import Embedder, Predictor, finetune

__version__ = version()
__all__ = ["Embedder", "Error", "Model", "Plan", "Predictor", "finetune", "from_jax", "from_torch"]
