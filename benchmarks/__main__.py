"""python -m benchmarks NAME [--json]"""

import json
from argparse import ArgumentParser
from importlib import import_module
from typing import Any

NAMES = (
    "rollouts",
    "adaptive",
    "end-to-end",
    "interfaces",
    "calibration",
    "changes",
    "studies",
    "steering",
    "example",
    "explorer",
    "attention",
    "suppression",
    "tags",
    "scale",
)


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks", add_help=False)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--json", action="store_true")
    # Only the chosen one is imported: the engine's benchmark runs without the web stack.
    benchmark = import_module(f"benchmarks.{parser.parse_known_args()[0].name.replace('-', '_')}")
    parser.add_argument("-h", "--help", action="help")
    benchmark.add_options(parser)
    arguments = parser.parse_args()
    result = benchmark.run(arguments)
    print(json.dumps(result, indent=2) if arguments.json else _as_text(result))


def _as_text(result: dict[str, Any]) -> str:
    lines = [f"{name}: {value}" for name, value in result.items() if name != "rows"]
    if rows := result.get("rows"):
        table = [list(rows[0]), *([str(value) for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines += ["  ".join(map(str.rjust, row, widths, strict=True)) for row in table]
    return "\n".join(lines)


if __name__ == "__main__":
    main()
