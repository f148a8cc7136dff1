"""trimtab recommend"""

import gc
from typing import Annotated, Literal

import typer

from trimtab.cli.advice_output import print_advice
from trimtab.cli.inputs import Inputs, gather
from trimtab_schemas.advice import AdvicePage


def command(
    inputs: Inputs,
    output: Annotated[
        Literal["table", "json", "csv", "html"], typer.Option("--output", "-o", help="The form of the result.")
    ] = "table",
    explain: Annotated[bool, typer.Option("--explain", help="Show every reason in the table.")] = False,
) -> None:
    """Say what each container should request.

    With no options it reads the current context and finds Prometheus there. It changes nothing.
    """
    gathered = gather(inputs, with_days=output == "html")
    gc.disable()  # what is left is printing, and collections would walk all the advice again and again
    page = AdvicePage(gathered.advice, gathered.as_of, gathered.problems)
    print_advice(page, output, gathered.clusters.values(), explain=explain)
