"""python -m gradproof.reports.examples FOLDER"""

import argparse
from pathlib import Path

from gradproof.reports.examples import refresh

parser = argparse.ArgumentParser(description="Write the example reports.")
parser.add_argument("folder", type=Path)
for path in refresh(parser.parse_args().folder):
    print(f"Wrote {path}")
