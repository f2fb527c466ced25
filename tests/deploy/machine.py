"""An emulated machine with no way out, in which a kubelet or Docker may do as it likes."""

import os
import shlex
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

from processes import ROOT, Process, attempt, free_port, run

FILES = ROOT / "tests/deploy/guest"
# Emulation makes everything some twenty times slower.
SLOW_SECONDS = 900
STAND_IN = "localhost/stand-in:latest"


def cache():
    """What guest/build has made, and the disks that have images already."""
    return Path(os.environ["THREADKEEP_GUEST"])


class Machine:
    """Has the folder `kit` as /kit. Its disk forgets all writes, unless told to `keep` them."""

    def __init__(self, disk, kit, folder, keep=False):
        self.disk, self.kit, self.folder, self.keep = disk, kit, folder, keep
        self.processes, self.port = ExitStack(), free_port()
        self.ssh = ["ssh", "-F", "none", "-S", folder / "ssh", "-i", kit / "key", "-p", self.port]
        for option in ("StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "BatchMode=yes"):
            self.ssh += ["-o", option]
        self.ssh += ["-q", "root@127.0.0.1"]

    def __enter__(self):
        shutil.copytree(FILES, self.kit, dirs_exist_ok=True)
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.kit / "key")
        run("mkfs.ext4", "-q", "-d", self.kit, self.folder / "kit.disk", "2G")
        with ExitStack() as started:
            self.qemu = started.enter_context(Process(self._qemu(), self.folder))
            self.wait_until(lambda: "Server listening" in self.qemu.log.read_text(), "it is up")
            started.enter_context(Process([*self.ssh, "-M", "-N"], self.folder))
            self.wait_until((self.folder / "ssh").exists, "ssh has connected")
            self.processes = started.pop_all()
        return self

    def __exit__(self, *_):
        self.processes.close()

    def _qemu(self):
        # With two processors, the guest's kernel panics.
        command = ["qemu-system-x86_64", "-machine", "q35", "-accel", "tcg,thread=single"]
        command += ["-cpu", "Westmere", "-smp", "1", "-m", "5G", "-no-reboot", "-nodefaults"]
        command += ["-display", "none", "-serial", "stdio", "-kernel", cache() / "vmlinuz"]
        kernel = "root=/dev/nvme0n1 rw init=/init console=ttyS0 quiet mitigations=off panic=-1"
        command += ["-append", kernel, "-device", "virtio-rng"]
        # The kernel needs no module for NVMe, and so no initrd.
        root = f"file={self.disk},if=none,id=root,snapshot={'off' if self.keep else 'on'}"
        command += ["-drive", f"{root},format=raw,cache=unsafe"]
        command += ["-device", "nvme,serial=root,drive=root"]
        command += ["-drive", f"file={self.folder / 'kit.disk'},if=virtio,format=raw,readonly=on"]
        network = f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"
        return [*command, "-nic", network]

    def wait_until(self, condition, what):
        return self.qemu.wait_until(condition, what, seconds=SLOW_SECONDS, pause=2)

    def attempt(self, script):
        return attempt(*self.ssh, script, seconds=SLOW_SECONDS)

    def run(self, script):
        return run(*self.ssh, script, seconds=SLOW_SECONDS)

    def start(self, *command):
        """Starts a server, whose log is kept on this side."""
        folder = self.folder / Path(command[0]).name
        folder.mkdir()
        self.processes.enter_context(Process([*self.ssh, shlex.join(map(str, command))], folder))

    def tunnel(self, direction, port, target):
        """From a loopback port, here for `-L` and there for `-R`, to the other side's `target`."""
        run(*self.ssh, "-O", "forward", direction, f"127.0.0.1:{port}:{target}")
        return port


@contextmanager
def machine(name, kit, folder, start_engine, load):
    """One whose engine runs, and has got the stand-in image by the command `load`."""
    disk = cache() / f"{name}.disk"
    if not disk.exists():
        first, unfinished = folder / "first", disk.with_suffix(".new")
        (first / "kit").mkdir(parents=True)
        _stand_in_image(first / "kit/image.tar", first)
        run("cp", "--sparse=always", cache() / "disk", unfinished)
        with Machine(unfinished, first / "kit", first, keep=True) as guest:
            start_engine(guest)
            guest.run(f"{load} /kit/image.tar && sync")
        unfinished.rename(disk)
    with Machine(disk, kit, folder) as guest:
        start_engine(guest)
        yield guest


def _buildah(folder, *arguments):
    storage = ["--root", folder / "layers", "--runroot", folder / "running"]
    return run("buildah", "--storage-driver=vfs", *storage, *arguments)


def _build(name, archive, folder, *arguments):
    _buildah(folder, "build", "--format=docker", "--isolation=chroot", "--tag", name, *arguments)
    _buildah(folder, "push", name, f"docker-archive:{archive}:{name}")
    _buildah(folder, "rmi", "--all", "--force")


def _stand_in_image(archive, folder):
    context = folder / "context"
    context.mkdir()
    shutil.copy(cache() / "tools.tar", context)
    for program in ("redis-server", "redis-cli", "weed"):
        run("strip", shutil.which(program), "-o", context / program)
    _build(STAND_IN, archive, folder, "--file", FILES / "stand-in.Dockerfile", context)


def threadkeep_image(binary, tag, archive, folder):
    """The Dockerfile's runtime stage, with a folder in place of its builder stage."""
    built = folder / f"built-{tag}"
    for part in ("out/data", "source", "etc/ssl/certs"):
        (built / part).mkdir(parents=True)
    run("strip", binary, "-o", built / "out/threadkeep")
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", built / "etc/ssl/certs")
    for licence in ROOT.glob("LICENSE-*"):
        shutil.copy(licence, built / "source")
    arguments = ["--file", ROOT / "deploy/Dockerfile", "--build-context", f"builder={built}"]
    arguments += ["--build-arg", "RUNTIME_IMAGE=localhost/runtime", built]
    base = _buildah(folder, "from", "scratch").strip()
    _buildah(folder, "add", base, cache() / "runtime.tar", "/")
    _buildah(folder, "commit", "--rm", "--omit-timestamp", base, "localhost/runtime")
    _build(f"docker.io/library/threadkeep:{tag}", archive, folder, *arguments)
