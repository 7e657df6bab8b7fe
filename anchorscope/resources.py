"""Where the templates, the built frontend and the migrations are."""

from pathlib import Path

from anchorscope.errors import AnchorscopeError

_PACKAGE = Path(__file__).parent
# The wheel holds them inside this package; in a checkout they lie beside it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

TEMPLATES = _ROOT / "frontend" / "templates"
STATIC = _ROOT / "frontend" / "static"
VIEWER = STATIC / "viewer"
"""The explorer as one script and one style sheet, for pages with no server."""
FIGURES = STATIC / "figures"
MIGRATIONS = _ROOT / "migrations"


def built(path: Path) -> Path:
    if not path.exists():
        raise AnchorscopeError("The frontend has not been built. Run `make setup` in the checkout.")
    return path
