"""The code that the manual prints."""

import re

from support.driver import SOURCE


def code_blocks(page, language):
    """`page` is a path from the top of the source."""
    return re.findall(f"^```{language}\n(.*?)^```", (SOURCE / page).read_text(), re.DOTALL | re.MULTILINE)
