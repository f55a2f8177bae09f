"""The `inspect` command, which shows how a file is read and what its columns mean."""

from argparse import Namespace
from functools import partial

from appraisal import formatting
from appraisal.dictionary import (
    DataDictionary,
    describe_id_cost,
    describe_unknown_cells,
    dump_dictionary,
    suggest_dictionary,
)
from appraisal.progress import stage_progress
from appraisal.serialization import stored_fields
from appraisal.tables import TableProfile, profile_table, write_clean_csv
from models_app.cli import files
from models_app.cli.terminal import progress_line


def inspect(arguments: Namespace) -> None:
    stated = files.read_input_dictionary(arguments)
    if arguments.dictionary_out:
        files.check_output_path(arguments.dictionary_out, [arguments.file, arguments.settings])
    with progress_line() as progress:
        table = files.read_input_table(arguments, progress)
        profile = profile_table(table, stage_progress(progress, 0.25, 0.9))
        dictionary = suggest_dictionary(table, stated)
        unknown = describe_unknown_cells(table, dictionary)
        if arguments.out:
            progress(0.9, "Writing the clean copy")
            files.write_atomically(arguments.out, partial(write_clean_csv, table))
    if arguments.dictionary_out:
        content = dump_dictionary(dictionary).encode()
        files.write_atomically(arguments.dictionary_out, lambda file: file.write(content))
    files.print_remarks(profile.remarks)
    if arguments.json:
        columns = [
            stored_fields(column) | _definition_data(dictionary, column.name)
            for column in profile.columns
        ]
        extras = {"columns": columns, "id": dictionary.roles.id, "unknown": unknown}
        files.print_json(stored_fields(profile) | {"set_aside": table.set_aside} | extras)
        return
    _print_columns(profile, dictionary)
    doubts = [
        f"Check {column.name}: {column.doubt}" for column in dictionary.columns if column.doubt
    ]
    if notes := list(filter(None, [*unknown, *doubts, describe_id_cost(dictionary)])):
        print()
        files.print_table([[note] for note in notes])


def _definition_data(dictionary: DataDictionary, name: str) -> dict[str, object]:
    definition = dictionary[name]
    return {
        "meaning": definition.meaning,
        "label": dictionary.label(name),
        "unit": definition.unit or None,
        "code": definition.is_code,
        "doubt": definition.doubt or None,
    }


def _print_columns(profile: TableProfile, dictionary: DataDictionary) -> None:
    columns = formatting.pluralize(len(profile.columns), "column")
    print(f"{formatting.pluralize(profile.rows, 'row')}, {columns}\n")
    rows = [
        (c.name, c.type, f"{c.missing:,}", f"{c.distinct:,}", dictionary[c.name].meaning, c.span)
        for c in profile.columns
    ]
    header = ("Column", "Type", "Missing", "Distinct", "Meaning", "Holds")
    files.print_table([header, *rows], (0, 1, 4, 5))
