from recall.interfaces.cli.options import (
    AllNamespacesOption,
    GlobalOption,
    JsonOption,
    ModelOption,
    StoreOption,
    open_recall,
)
from recall.interfaces.cli.output import counted, one_line, print_json, warn


def status(
    all_namespaces: AllNamespacesOption = False,
    store: StoreOption = None,
    use_global: GlobalOption = False,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what the store holds."""
    report = open_recall(store, use_global, model).status(namespaces=all_namespaces)
    if as_json:
        print_json(report)
        return
    for warning in report.warnings:
        warn(warning)
    groups = {
        "status": report.by_status,
        "category": report.by_category,
        "age": report.by_age,
        "source": report.by_source,
    }
    rows = [
        ("store", report.store),
        ("model", report.model),
        ("memories", f"{report.memories:,}"),
        ("chunks", f"{report.chunks:,}, of which {report.pending:,} wait for a vector"),
        *((name, ", ".join(f"{key} {count:,}" for key, count in counts.items())) for name, counts in groups.items()),
        *(("skipped", f"{path}: {reason}") for path, reason in report.skipped),
        *(
            ("namespace", f"{name}: {counted(each.memories, 'memory')}, {each.pending:,} waiting for a vector")
            for name, each in report.namespaces.items()
        ),
    ]
    for name, value in rows:
        if value:
            print(f"{name:<10}{one_line(value)}")
