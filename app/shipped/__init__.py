"""What a library holds without being given it: example traces, and two case studies."""

from pathlib import Path

FOLDER, SUFFIX, ID_PREFIX = Path(__file__).parent, ".json.gz", "example-"
NAMES = sorted(path.name.removesuffix(SUFFIX) for path in FOLDER.glob(f"*{SUFFIX}"))
TRACE_IDS = [ID_PREFIX + name for name in NAMES]
TOUR_ID = f"{ID_PREFIX}tour"
