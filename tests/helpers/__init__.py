"""What tests in several files share. No test file imports another."""

from pathlib import Path

#: The top of the checkout.
ROOT = Path(__file__).parents[2]
