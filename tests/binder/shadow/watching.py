"""A watcher over a cache that the test fills, on a clock that the test turns."""

from closeknit.adapters.kubernetes import Settings
from closeknit.binder.shadow.store import RecordFile
from closeknit.binder.shadow.watcher import ShadowWatcher
from tests.binder.filled_cache import QUICK, FilledCache


class Watching(FilledCache):
    def __init__(self, path, *leaves, dra=False, options=QUICK):
        super().__init__(*leaves, translation=Settings(options=options, all_movable=True), dra=dra)
        self.store = RecordFile(path / "record.json")
        self.restart()

    def restart(self, after=0):
        self.now += after
        self.watcher = ShadowWatcher(self.metrics, self.store, self.now)

    def translated(self):
        self.view.catch_up()
        return self.view.translate(self.now)

    def look(self, *things, seconds=0):
        """At these new objects, and then whenever the watcher asks to for so long. Gives the report."""
        self.put(*things)
        end = self.now + seconds
        while True:
            cluster = self.translated()
            again_at = self.watcher.amend(cluster, cluster.round, self.now).again_at
            if self.now >= end:
                return self.watcher.record.report()
            self.now = min(again_at, end)

    def end(self, *gangs):
        self.remove(*(f"{gang}-{index}" for gang in gangs for index in range(64)))
