"""Make docs/images/report.png. Needs Chromium; run from the repository root."""

import subprocess
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    page = Path(folder, "report.html")
    subprocess.run([sys.executable, "-m", "coterie", "cluster", "examples/penguins.csv", "--report", page], check=True)
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--hide-scrollbars"]
    picture = Path("docs/images/report.png").resolve()
    subprocess.run(
        ["chromium", *flags, "--window-size=1100,1080", f"--screenshot={picture}", page.as_uri()], check=True
    )
