"""Carries out a Dockerfile with no daemon, in folders that are entered by chroot.

It knows the instructions that ours uses. The base image is stood in for by a minimal Debian of the same
release, with Debian's own Python.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

_PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_OF_THE_NETWORK, _TRUST = ("etc/resolv.conf", "etc/hosts"), "etc/trusted.crt"


def _copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-a", source, target], check=True)


class Stage:
    def __init__(self, root):
        self.root, self.env, self.user, self.entrypoint = root, {"PATH": _PATH}, "0:0", []

    def command(self, words, setup=(), env=None):
        """It has its own mounts, and is process 1. `setup` are shell lines that run before."""
        variables = (f"{name}={value}" for name, value in (self.env | (env or {})).items())
        enter = shlex.join(
            ["chroot", f"--userspec={self.user}", str(self.root), "env", "-i", *variables, *words]
        )
        lines = ["mount --bind . .", 'cd "$PWD"', "mount -t proc proc proc", *setup, f"exec {enter}"]
        script = " && ".join([f"cd {shlex.quote(str(self.root))}", *lines])
        return ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script]

    def run(self, line):
        """With this machine's way to the package registries."""
        proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
        subprocess.run(self.command(["sh", "-c", line], env=proxies | {"PIP_CERT": f"/{_TRUST}"}), check=True)

    def container(self, *arguments, scratch=False):
        """As the chart runs it: nothing can be written, but /tmp if it has a `scratch` volume."""
        setup = ["mount -o remount,bind,ro .", *["mount -t tmpfs tmp tmp"] * scratch]
        return self.command([*self.entrypoint, *arguments], setup)


def _bootstrap(image, root):
    version, release = re.fullmatch(r"python:([\d.]+)-slim-(\w+)", image).groups()
    subprocess.run(["debootstrap", "--variant=minbase", release, root], check=True)
    for file in _OF_THE_NETWORK:
        shutil.copyfile(Path("/", file), root / file)
    Stage(root).run(f"apt-get update && apt-get install -y --no-install-recommends python{version}-venv")
    (root / "usr/local/bin/python").symlink_to(f"/usr/bin/python{version}")
    shutil.copyfile("/etc/ssl/certs/ca-certificates.crt", root / _TRUST)


def build(dockerfile, context, folder):
    """The last stage."""
    lines = [line for line in dockerfile.read_text().replace("\\\n", "").splitlines() if line[:1] not in "#"]
    stages = {}
    for instruction, rest in (line.split(" ", 1) for line in lines):
        words = rest.split()
        if instruction == "FROM":
            if not (base := folder / words[0].replace(":", "-")).exists():
                _bootstrap(words[0], base)
            stage = stages[words[-1]] = Stage(folder / f"stage-{len(stages)}")
            _copy(base, stage.root)
        elif instruction == "COPY":
            origin = stages[words.pop(0).partition("=")[2]].root if rest.startswith("--from=") else context
            for name in words[:-1]:
                into = words[-1] + name * words[-1].endswith("/")
                _copy(origin / name.lstrip("/"), stage.root / into.lstrip("/"))
        elif instruction == "RUN":
            stage.run(rest)
        elif instruction == "ENV":
            name, value = rest.split("=", 1)
            stage.env[name] = value.replace(f"${name}", stage.env.get(name, ""))
        elif instruction == "USER":
            stage.user = rest
        elif instruction == "ENTRYPOINT":
            stage.entrypoint = json.loads(rest)
        else:
            raise NotImplementedError(instruction)
    return stage
