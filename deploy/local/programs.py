"""Find or fetch etcd, the Kubernetes servers and helm. `python -m deploy.local.programs` fetches them."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

VERSION = "1.34.3"
INSTALL = "install micromamba and run `make control-plane`, or set KUBEBUILDER_ASSETS"

_PACKAGES = (f"kubernetes-server={VERSION}", "etcd", "kubernetes-helm")
_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "helm")
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "closeknit"
_PREFIX = _CACHE / f"kubernetes-{VERSION}"


def find(name: str) -> str | None:
    folders = [os.environ.get("KUBEBUILDER_ASSETS"), str(_PREFIX / "bin"), os.environ.get("PATH")]
    return shutil.which(name, path=os.pathsep.join(filter(None, folders)))


def provision() -> list[str]:
    """Fetch what is missing, if micromamba is there. Gives the programs that are still missing."""
    if not all(map(find, _PROGRAMS)) and (micromamba := shutil.which("micromamba")):
        _CACHE.mkdir(parents=True, exist_ok=True)
        with (_CACHE / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not all(map(find, _PROGRAMS)):
                print(f"Fetching Kubernetes {VERSION} from conda-forge into {_PREFIX}", file=sys.stderr)
                channel = ["--override-channels", "--channel", "conda-forge"]
                subprocess.run(
                    [micromamba, "create", "-qy", "-p", _PREFIX, *channel, *_PACKAGES], check=False
                )
    return [name for name in _PROGRAMS if not find(name)]


if __name__ == "__main__":
    if missing := provision():
        print(f"warning: no {', '.join(missing)}: {INSTALL}", file=sys.stderr)
