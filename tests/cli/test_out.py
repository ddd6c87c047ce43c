"""Where a key may be written: the caller's own links and pipes work, and another user's do not."""

import contextlib
import os
import pathlib
import shutil
import socket
import stat
import subprocess
import tempfile
import threading

import pytest

from support.clients import linked_pair
from support.contained import contained
from support.daemons import ISOKEX, needs_root
from support.driver import WRAPPER
from support.programs import PATIENCE

FILES = pathlib.Path(__file__).parent / "openssl"
DECAPS = "kem", "decaps", "mlkem768", "--key", FILES / "seed-only.pem", "--ciphertext", FILES / "ciphertext.hex"
SECRET = (FILES / "secret.hex").read_bytes()
OTHER, THIRD = 4711, 4712


@pytest.fixture
def shared(hosts):
    """A folder like /tmp."""
    (hosts.folder / "shared").mkdir()
    (hosts.folder / "shared").chmod(0o1777)
    return hosts.folder / "shared"


def write(alice, path, *more, **options):
    return alice.cli(*DECAPS, "--out", path, *more, **options)


def holds_the_key(path):
    info = path.lstat()
    return (path.read_bytes(), info.st_mode, info.st_uid) == (SECRET, stat.S_IFREG | 0o600, os.geteuid())


def give_away(path, owner=OTHER):
    os.lchown(path, owner, owner)
    return path


def link(path, text):
    path.symlink_to(text)
    return path


def fifo(path):
    os.mkfifo(path)
    return path


def reading(path):
    """A pipe's reader, which is there at once and never blocks."""
    return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)


def test_own_links_are_followed_and_kept(alice, shared):
    (shared / "real" / "deep").mkdir(parents=True)
    link(shared / "folder", "real/deep")
    link(shared / "real" / "second", shared / "real" / "key")
    first = link(shared / "first", "folder/../second")
    for _ in "dangling", "then not":
        write(alice, first)
        assert first.is_symlink() and holds_the_key(shared / "real" / "key")
    assert sorted(os.listdir(shared / "real")) == ["deep", "key", "second"]


def test_a_name_may_be_as_long_as_the_system_allows(alice, shared):
    write(alice, "k" * 255, cwd=shared, umask=0o777)
    assert holds_the_key(shared / ("k" * 255))


def test_a_path_that_leads_nowhere_gets_its_cause(alice, shared):
    (shared / "file").touch()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(shared / "socket"))
    for path, cause in [(link(shared / "loop", "loop"), "Too many levels"), ("file/key", "Not a directory"),
                        (link(shared / "astray", "absent/key"), "No such file"), ("k" * 256, "too long"),
                        ("socket", "is a socket"), ("/dev/full", "No space"), ("/", "Is a directory")]:
        assert cause in write(alice, path, status=1, cwd=shared).stderr


def test_standard_streams_and_devices_work(alice):
    for path in "-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1":
        assert write(alice, path, text=False).stdout == SECRET
    assert write(alice, "/dev/stderr", text=False).stderr == SECRET
    assert "suite" in write(alice, "/dev/null").stdout


@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd"])
def test_a_descriptor_works_whatever_is_behind_it(alice, shared, folder):
    out, into = os.pipe()
    with open(out, "rb") as pipe, open(shared / "key", "w+b") as file, open(os.memfd_create("key"), "rb") as memory:
        os.pwrite(file.fileno(), b"old" * 99, 0)
        for fd in into, file.fileno(), memory.fileno():
            write(alice, f"{folder}/{fd}", pass_fds=[fd])
        os.close(into)
        assert pipe.read() == file.read() == memory.read() == SECRET and holds_the_key(shared / "key")


def test_an_own_pipe_gets_the_key_whenever_its_reader_comes(alice, shared):
    """keygen writes the secret key first, so once that is read the command is waiting for the second pipe."""
    secret, public = pipes = fifo(shared / "secret"), fifo(shared / "public")
    sizes = []
    reader = threading.Thread(target=lambda: sizes.extend(len(path.read_bytes()) for path in pipes), daemon=True)
    reader.start()
    alice.cli("kem", "keygen", "mlkem768", "--key", secret, "--public", public)
    reader.join(PATIENCE)
    assert sizes == [2400, 1184]


def test_a_pipe_is_not_awaited_past_the_timeout(alice, shared):
    path = fifo(shared / "pipe")
    assert "nothing reads from the pipe" in write(alice, path, "--timeout", "1s", status=1).stderr
    with reading(path), open(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass
        assert "nothing reads from the pipe" in write(alice, path, "--timeout", "1s", status=1).stderr


@pytest.fixture
def watched(hosts, background):
    """A daemon whose peer bob is watching it."""
    carol, bob = linked_pair(hosts, names=("carol", "bob"))
    background("--socket", bob.socket, "watch", "carol")
    return carol


def test_a_revoked_key_is_removed_or_emptied_behind_its_link(watched, background, shared):
    plain, linked = shared / "plain", link(shared / "link", "real")
    first, second = (background("--socket", watched.socket, "watch", "bob", "--out", path) for path in (plain, linked))
    assert first.out.wait_for("")[:3] == second.out.wait_for("")[:3] == "new"
    assert len(plain.read_bytes()) == len(linked.read_bytes()) == 65
    watched.cli("peer", "remove", "bob")
    first.ends_with(1), second.ends_with(1)
    assert not plain.exists() and linked.is_symlink() and linked.read_bytes() == b""


def test_watch_does_not_hang_on_a_pipe(watched, shared):
    run = watched.cli("watch", "bob", "--count", 1, "--timeout", "1s", "--out", fifo(shared / "pipe"), status=1)
    assert "nothing reads from the pipe" in run.stderr


@needs_root
def test_an_ended_key_is_not_removed_through_another_users_link(watched, background, shared):
    for name in "folder", "victim":
        (shared / name).mkdir()
    (shared / "victim" / "key").write_text("precious")
    watcher = background("--socket", watched.socket, "watch", "bob", "--out", give_away(shared / "folder") / "key")
    assert watcher.out.wait_for("").startswith("new")
    (shared / "folder").rename(shared / "moved")
    give_away(link(shared / "folder", "victim"))
    watched.cli("peer", "remove", "bob")
    assert "another user" in str(watcher.ends_with(1).err)
    assert (shared / "victim" / "key").read_text() == "precious"


WRITERS = {
    "out": [*DECAPS, "--out"],
    "key": ["kem", "keygen", "mlkem768", "--force", "--key"],
    "public": ["kem", "keygen", "mlkem768", "--key", "/dev/null", "--public"],
    "ciphertext": ["kem", "encaps", "mlkem768", "--public", FILES / "public.pem", "--ciphertext"],
    "generate": ["csidh", "csidh512", "--generate", "--key"],
    "watch": ["watch", "bob", "--out"],
}


@needs_root
@pytest.mark.parametrize("words", WRITERS.values(), ids=WRITERS)
def test_another_user_neither_gets_the_key_nor_chooses_the_target(alice, shared, words):
    victim, theirs = shared.parent / "victim", give_away(fifo(shared / "pipe"))
    victim.write_text("precious")
    os.mknod(shared / "device", stat.S_IFCHR | 0o666, os.stat("/dev/zero").st_rdev)
    os.link(link(shared.parent / "roots", victim), shared / "second name", follow_symlinks=False)
    os.link(fifo(shared.parent / "roots pipe"), shared / "second pipe")
    paths = [theirs, give_away(shared / "device"), link(shared / "own to pipe", theirs),
             give_away(link(shared / "link", victim)), give_away(link(shared / "dangling", "../new")),
             give_away(link(shared / "folder", "..")) / "victim", link(shared / "own to link", "link"),
             give_away(link(shared / "log", "/dev/stdout")), shared / "second name", shared / "second pipe"]
    with reading(theirs) as reader:
        for path in paths:
            refused = alice.cli(*words, path, status=1)
            assert "another user" in refused.stderr and refused.stdout == "", path
        assert not reader.read()
    assert victim.read_text() == "precious" and not (shared.parent / "new").exists()


@needs_root
def test_root_replaces_what_another_user_put_there_and_may_write_into_their_folder(alice, shared):
    (shared / "theirs").mkdir(0o700)
    write(alice, give_away(shared / "theirs") / "key")
    assert holds_the_key(shared / "theirs" / "key")
    with open(shared / "bait", "w+b") as bait, open(shared / "opened", "w+b") as opened:
        os.link(give_away(shared / "bait"), shared / "key")
        write(alice, shared / "key")
        give_away(shared / "opened")
        write(alice, f"/dev/fd/{opened.fileno()}", pass_fds=[opened.fileno()])
        assert bait.read() == opened.read() == b""
        assert holds_the_key(shared / "key") and holds_the_key(shared / "opened")


@needs_root
def test_an_ordinary_user_trusts_root_and_nobody_else(shared):
    """The command checks its path before it connects, so an accepted path ends with "no daemon"."""
    program = shutil.copy(ISOKEX, shared)

    def attempt(path, stdout=None):
        command = [*WRAPPER, program, "new", "bob", "--socket", shared / "absent", "--out", path]
        return subprocess.run(command, user=OTHER, group=OTHER, stdout=stdout, stderr=subprocess.PIPE, text=True,
                              timeout=PATIENCE).stderr

    (shared / "taken").touch()
    for path in link(shared / "roots", "key"), give_away(link(shared / "own", "key")), "/dev/null", "/dev/stderr":
        assert "no daemon" in attempt(path)
    with tempfile.TemporaryFile() as roots:
        assert "no daemon" in attempt("/dev/stdout", roots)
    for path in link(shared / "link", "key"), fifo(shared / "pipe"), shared / "taken":
        assert "another user" in attempt(give_away(path, THIRD))


@needs_root
def test_a_pipe_that_is_swapped_while_it_is_awaited_gets_nothing(alice, shared):
    path, theirs = fifo(shared / "pipe"), give_away(fifo(shared / "theirs"))
    command = [*WRAPPER, ISOKEX, "--socket", alice.socket, *DECAPS, "--out", path, "--timeout", str(PATIENCE)]

    def awaits_the_pipe(process):
        """The command also opens the pipe earlier, to check it. Only the later time does it hold a socket as well."""
        with contextlib.suppress(FileNotFoundError):
            held = [os.readlink(fd) for fd in sorted(pathlib.Path(f"/proc/{process.pid}/fd").iterdir())]
            return str(path) in held and any(name.startswith("socket:") for name in held)

    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          text=True) as process, reading(theirs) as reader:
        while process.poll() is None and not awaits_the_pipe(process):
            os.sched_yield()
        theirs.rename(path)
        assert "replaced while it was being opened" in process.communicate(timeout=PATIENCE)[1]
        assert not reader.read()


@contained
def test_a_bind_mounted_file_gets_the_cause_and_the_cure(alice, shared):
    for name in "source", "key":
        (shared / name).touch()
    subprocess.run(["mount", "--bind", "source", "key"], cwd=shared, check=True)
    run = alice.cli(*DECAPS, "--out", "key", cwd=shared, status=None)
    subprocess.run(["umount", shared / "key"], check=True)
    assert run.returncode == 1 and "mount its folder instead" in run.stderr
