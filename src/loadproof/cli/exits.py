"""How a command ends when it has no result. Exit code 1 is kept for FAIL, so nothing else may use it."""

import traceback
from collections.abc import Callable

import click

from loadproof.evidence.result import EXIT_CODES, EXIT_INTERRUPTED, EXIT_USAGE
from loadproof.evidence.secrets import Masker
from loadproof.language.problems import PlanError
from loadproof.language.text import counted

_MOST_PROBLEMS = 200


def exit_code_of(command: Callable[[], object]) -> int:
    try:
        command()
    except PlanError as error:
        for problem in error.problems[:_MOST_PROBLEMS]:
            click.echo(problem, err=True)
        click.echo(f"\n{counted(len(error.problems), 'problem')}; nothing was started (exit {EXIT_USAGE}).", err=True)
        return EXIT_USAGE
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
        return EXIT_INTERRUPTED
    except (click.ClickException, click.exceptions.Exit, click.Abort):
        raise
    except OSError as error:
        click.echo(f"ENVIRONMENT-BLOCKED: this machine refused something that loadproof needs: {error}", err=True)
        return EXIT_CODES["ENVIRONMENT-BLOCKED"]
    except Exception:
        click.echo(Masker().clean(traceback.format_exc()), err=True)
        click.echo("INCONCLUSIVE: this is a defect in loadproof. What it had started has been stopped.", err=True)
        return EXIT_CODES["INCONCLUSIVE"]
    return 0
