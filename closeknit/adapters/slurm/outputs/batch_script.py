"""A script for `sbatch`: its `#SBATCH` lines, as a job that has just been submitted."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePath

from closeknit.adapters.core.source import Part, SourceLocation, Text
from closeknit.adapters.core.syntax import looks_structured
from closeknit.adapters.slurm.records import Authority, SlurmRecord, part_of_records
from closeknit.models.errors import quoted, unknown

_DIRECTIVE = re.compile(r"^#SBATCH\b", re.MULTILINE)
_KEYS = {
    "job-name": "JobName",
    "account": "Account",
    "qos": "QOS",
    "partition": "Partition",
    "reservation": "Reservation",
    "dependency": "Dependency",
    "array": "ArrayTaskId",
    "begin": "Begin",
    "time": "TimeLimit",
    "nodes": "NumNodes",
    "ntasks": "NumTasks",
    "ntasks-per-node": "NtasksPerNode",
    "tasks-per-node": "NtasksPerNode",
    "cpus-per-task": "CPUs/Task",
    "mincpus": "MinCPUsNode",
    "sockets-per-node": "Socks/Node",
    "mem": "MinMemoryNode",
    "mem-per-cpu": "MinMemoryCPU",
    "gres": "TresPerNode",
    "tres-per-task": "TresPerTask",
    "constraint": "Features",
    "nodelist": "ReqNodeList",
    "nodefile": "NodeFile",
    "exclude": "ExcNodeList",
    "switches": "Switches",
    "segment": "SegmentSize",
}
_OF_GPUS = {
    "gpus": "TresPerJob",
    "gpus-per-node": "TresPerNode",
    "gpus-per-task": "TresPerTask",
    "gpus-per-socket": "TresPerSocket",
    "cpus-per-gpu": "CpusPerTres",
    "mem-per-gpu": "MemPerTres",
}
_SWITCHES = {
    "hold": ("Reason", "JobHeldUser"),
    "exclusive": ("Exclusive", "NODE"),
    "contiguous": ("Contiguous", "1"),
    "spread-segments": ("SpreadSegments", "Yes"),
    "consolidate-segments": ("ConsolidateSegments", "Yes"),
}
_LETTERS = {
    "J": "job-name",
    "A": "account",
    "q": "qos",
    "p": "partition",
    "d": "dependency",
    "a": "array",
    "b": "begin",
    "t": "time",
    "N": "nodes",
    "n": "ntasks",
    "c": "cpus-per-task",
    "C": "constraint",
    "w": "nodelist",
    "F": "nodefile",
    "x": "exclude",
    "G": "gpus",
    "H": "hold",
}
_UNUSED = """
    acctg-freq batch bb bbf chdir cluster-constraint clusters comment container container-id container-type
    core-spec cores-per-socket cpu-freq deadline delay-boot distribution error export export-file extra
    extra-node-info get-user-env gid gpu-bind gpu-freq gres-flags hint ignore-pbs input kill-on-invalid-dep
    licenses mail-type mail-user mcs-label mem-bind mem-update network nice no-kill no-requeue ntasks-per-core
    ntasks-per-gpu ntasks-per-socket oom-kill-step open-mode output overcommit oversubscribe parsable power
    prefer priority profile propagate quiet reboot requeue resources resv-ports signal spread-job stepmgr
    test-only thread-spec threads-per-core time-min tmp tres-bind uid use-min-nodes verbose wait
    wait-all-nodes wckey wrap
"""
_OPTIONS = (*_KEYS, *_OF_GPUS, *_SWITCHES, *_UNUSED.split())

_Word = tuple[SourceLocation, str]


def recognises(text: Text) -> bool:
    is_script = text.content.lstrip().startswith("#!") or not looks_structured(text)
    return is_script and _DIRECTIVE.search(text.content) is not None


def read(texts: list[Text]) -> list[Part]:
    return [part_of_records(text.at(), _jobs(text), is_live=False) for text in texts]


def _jobs(text: Text) -> Iterator[SlurmRecord]:
    """One, or the components of a heterogeneous job."""
    components = [_component(text, words) for words in _components(text)]
    name = components[0][0].get("JobName") or PurePath(text.file).stem.strip("<>")
    for offset, (values, places) in enumerate(components):
        values |= {"JobName": name, "JobState": "PENDING", "Script": text.file}
        values |= {"HetJobId": name, "HetJobOffset": str(offset)} if len(components) > 1 else {}
        values |= {"ArrayJobId": name} if "ArrayTaskId" in values else {}
        yield SlurmRecord("job", name, values, places.__getitem__, Authority.WRITTEN)


def _components(text: Text) -> list[list[_Word]]:
    """As `sbatch` does, it reads down to the first command."""
    components: list[list[_Word]] = [[]]
    has_begun = False
    for number, line in enumerate(text.content.split("\n"), 1):
        location = text.at(number)
        if not _DIRECTIVE.match(line):
            has_begun |= bool(line.strip()) and not line.lstrip().startswith("#")
        elif has_begun:
            location.warn("sbatch does not read an #SBATCH line below the first command, nor does closeknit")
            break
        else:
            try:
                words = shlex.split(line.removeprefix("#SBATCH"), comments=True)
            except ValueError as error:
                raise location.error(str(error).lower()) from None
            if words and words[0].lower() in ("hetjob", "packjob"):
                components.append([])
                del words[0]
            components[-1] += [(location, word) for word in words]
    return components


class _Places(dict[str, SourceLocation]):
    def __missing__(self, _: str) -> SourceLocation:
        return self[""]


def _component(text: Text, words: list[_Word]) -> tuple[dict[str, str], _Places]:
    values: dict[str, str] = {}
    places = _Places({"": text.at()})
    for location, option, value in _options(words):
        if option in _SWITCHES:
            key, value = _SWITCHES[option][0], value.upper() or _SWITCHES[option][1]
        elif option in _OF_GPUS:
            key, value = _OF_GPUS[option], ",".join(f"gpu:{one}" for one in value.split(","))
        else:
            key = _KEYS[option]
        earlier = places.get(key)
        is_joined = key == "TresPerNode" and earlier is not None and earlier.place != (f"--{option}",)
        values[key] = f"{values[key]},{value}" if is_joined and "gpu" not in values[key] else value
        places[key] = SourceLocation(location.file, location.line, (f"--{option}",))
    return values, places


def _options(words: list[_Word]) -> Iterator[tuple[SourceLocation, str, str]]:
    """Those that bear on where or when it runs, each with its value."""
    left, may_follow = words[::-1], False
    while left:
        location, word = left.pop()
        if word.startswith("--"):
            typed, sign, value = word[2:].partition("=")
            option, has_value = _spelt_out(location, typed), bool(sign)
        elif word.startswith("-"):
            option, value, has_value = _LETTERS.get(word[1:2], ""), word[2:], len(word) > 2
        elif may_follow:  # the value of an option that is not used
            may_follow = False
            continue
        else:
            raise location.error(f"{quoted(word)} is not an option of sbatch")
        may_follow = False
        if option in _KEYS or option in _OF_GPUS:
            if not has_value and left and not left[-1][1].startswith("--"):
                value = left.pop()[1]
            if not value:
                raise location.error(f"--{option} needs a value")
            yield location, option, value
        elif option in _SWITCHES:
            yield location, option, value
        else:
            may_follow = not has_value


def _spelt_out(location: SourceLocation, typed: str) -> str:
    """An option may be cut short. One that is unknown may belong to a site's plugin."""
    meant = [typed] if typed in _OPTIONS else [option for option in _OPTIONS if option.startswith(typed)]
    if len(meant) != 1:
        location.warn(f"{unknown('option', typed, _OPTIONS)} It is not used.")
        return ""
    return meant[0]
