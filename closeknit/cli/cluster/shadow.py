from typing import Annotated

from closeknit.cli import flags, streams
from closeknit.cli.cluster.connecting import Context, Kubeconfig, refusals_as_errors
from closeknit.cli.flags import Text, option

_RECORD = "The file of bind --shadow --record. [default: the newer of the chart's record and your own]"


def shadow(
    record: Annotated[Text, flags.argument("[RECORD]", _RECORD)] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Annotated[Text, option("NAME", "Of the chart. [default: closeknit]")] = None,
    output: Annotated[flags.TableOrJson, flags.writing("the report")] = "table",
    everything: flags.Everything = False,
    report: flags.ReportFile = None,
) -> None:
    """Say what closeknit would have changed while `bind --shadow` watched.

    The report lists the 20 gangs that gain most and lose most, counts single pods apart, and ends with what
    it cannot know.
    """
    from closeknit.binder.shadow.store import newest_record, read_record
    from closeknit.kube.client.connection import connect

    with refusals_as_errors():
        found = (
            read_record(record) if record else newest_record(connect(kubeconfig, context), namespace)
        ).report()
    if report:
        from closeknit.adapters.core.files import save
        from closeknit.report.html.shadow import shadow_page

        save(report, shadow_page(found).encode())
    if output == "json":
        streams.emit_json(found)
    else:
        from closeknit.report.terminal.shadow import shadow_view

        streams.show(shadow_view(found, everything))
