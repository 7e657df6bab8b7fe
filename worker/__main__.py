"""A child of `serve`, `analyze` or `worker`, which starts it again if it dies."""

import signal
import socket
import sys
from argparse import ArgumentParser

from filelock import FileLock

from anchorscope.errors import AnchorscopeError
from app.logs import start_logging
from app.settings import load_settings
from app.store.workers import Abilities
from worker.process import work


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("--name", help="With none, it is the library's one embedded runner.")
    parser.add_argument("--job")
    parser.add_argument("--model", action="append")
    parser.add_argument("--method", action="append")
    arguments, settings = parser.parse_args(), load_settings()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then closes stdin.
    name = arguments.name or socket.gethostname()
    start_logging(settings, is_verbose=bool(arguments.name), worker=name)
    settings.model = arguments.model[0] if arguments.model else settings.model
    abilities = Abilities(
        models=arguments.model, methods=arguments.method, endpoints=tuple(settings.endpoints)
    )
    turn = None if arguments.name else FileLock(settings.home / "runner.lock")  # Two would each load a model.
    work(settings, name, abilities, arguments.job, turn=turn)


if __name__ == "__main__":
    try:
        main()
    except AnchorscopeError as error:
        sys.exit(f"worker: {error}")
