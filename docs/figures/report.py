"""Make docs/images/report.png. Needs Chromium; from the repository root: python -m docs.figures.report"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.explain.browser import browse

with tempfile.TemporaryDirectory() as folder:
    page = Path(folder, "report.html")
    subprocess.run([sys.executable, "-m", "coterie", "cluster", "examples/penguins.csv", "--report", page], check=True)
    browse(
        page, "--hide-scrollbars", "--window-size=1100,1080", f"--screenshot={Path('docs/images/report.png').resolve()}"
    )
