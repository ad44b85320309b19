"""What is secret, for every output. The time taken grows in proportion to the text.

Expressions here are compiled when a text first needs them, which spares a short wait their cost.
"""

from .commands import harmless_words
from .lines import Line, mask_lines, mask_quotations, masked_values
from .names import header_secrets, looks_secret, variable_secrets
from .shapes import HASH
from .text import MASK, mask, mask_start, mask_tokens, mask_url, secrets_in

__all__ = [
    "HASH",
    "MASK",
    "Line",
    "harmless_words",
    "header_secrets",
    "looks_secret",
    "mask",
    "mask_lines",
    "mask_quotations",
    "mask_start",
    "mask_tokens",
    "mask_url",
    "masked_values",
    "secrets_in",
    "variable_secrets",
]
