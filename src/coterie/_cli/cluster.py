"""coterie cluster"""

import shutil
import sys
from types import SimpleNamespace as Arguments

import coterie
from coterie._cli.files import check_outputs, input_name, preparation, read_input, write_output
from coterie._cli.methods import chosen_estimator
from coterie._cli.terminal import Display, print_json, working
from coterie._text import printable
from coterie.explain import Explanation, RowReason
from coterie.explain._facts import plain
from coterie.tables import TableCluster


def run(given: Arguments) -> None:
    with working() as display:
        check_outputs(given, {"-o": given.output, "--report": given.report, "--save": given.save}, [given.file])
        estimator = chosen_estimator(given)
        source = read_input(given, display)
        if given.why is not None and not 1 <= given.why <= len(source.table):
            raise ValueError(f"There is no row {given.why:,}: the rows are 1 to {len(source.table):,}.")
        if given.k and given.k > len(source.table):
            raise ValueError(f"-k {given.k} asks for more clusters than the table has rows ({len(source.table):,}).")
        if given.k and (given.min_size or given.resolution):
            display.say("Note: -k overrules --min-size and --resolution.")

        display.begin("Clustering")
        model = TableCluster(estimator, **preparation(given, source)).fit(source.table)
        display.begin("Explaining")
        explanation = model.explain().for_command(input_name(given.file), given.command)
        reason = explanation.row(given.why) if given.why else None

        write_report_and_model(given, display, model, explanation)
        if given.output:
            scores = getattr(model, "outlier_scores_", None)
            write_output(given.output, source, model.labels_, model.skipped_rows_, scores, display)

        display.close()
        show(given, explanation, source.notes, reason)


def write_report_and_model(given: Arguments, display: Display, model: TableCluster, explanation: Explanation) -> None:
    if given.report:
        display.begin("Writing the report")
        explanation.write_report(given.report)
    if given.save:
        display.begin("Saving")
        coterie.save(model, given.save)


def show(given: Arguments, explanation: Explanation, notes: list[str], reason: RowReason | None) -> None:
    if given.as_json:
        print_json(explanation.to_dict() | {"notes": notes} | ({"why": plain(reason)} if reason else {}))
        return
    width, height = shutil.get_terminal_size((100, 24))
    screen = sys.stderr if given.output == "-" else sys.stdout
    closing = [_written(given)] if screen.isatty() and given.output != "-" else []
    # On a terminal, the command and the next prompt are on the screen too.
    text = explanation.text(width, max(height - 4, 20) if closing else max(height, 24))
    print(text, *([reason] if reason else []), *closing, sep="\n\n", file=screen)


def _written(given: Arguments) -> str:
    names = [name for name in (given.output, given.report, given.save) if name not in (None, "-")]
    if names:
        return printable(f"Wrote {', '.join(names)}")
    return "Add -o out.csv to get each row's cluster, or --report out.html for charts."
