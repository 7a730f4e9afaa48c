"""scripts/install-deps and scripts/demo on other systems, which mocks of their commands imitate."""

import shutil

import pytest
from harness import BUILD, ROOT, run

pytestmark = pytest.mark.library

TOOLS = "awk bash cc as ld cmp dirname env fmt mkdir nproc realpath rm sed sort xargs".split()
# These answer for the package that is their last argument.
QUERY = 'grep -qxF -- "${!#}" "$MOCKS/installed"'
MANAGERS = {
    "dnf": {"dnf": "exit 99", "rpm": QUERY},
    "pacman": {"pacman": f"[[ $1 == -T ]] && {QUERY}"},
    "zypper": {"zypper": "exit 99", "rpm": QUERY},
    "apt": {
        "dpkg-query": f"{QUERY} && echo installed",
        "apt-cache": 'grep -qxF -- "$2" "$MOCKS/lists" && echo "  Candidate: 1.0"',
        "apt-get": '''
            [[ ${!#} != update ]] || exec cp "$MOCKS/archive" "$MOCKS/lists"
            read -ra packages <<<"$(sed 's/.*--no-remove//' <<<"$*")"
            for name in "${packages[@]}"; do grep -qxF "$name" "$MOCKS/lists" || exit 100; done
            printf '%s\\n' "${packages[@]}" >>"$MOCKS/installed"''',
        "sudo": 'exec "$@"',
    },
    None: {},
}


def rows_of(name):
    lines = (ROOT / "scripts" / name).read_text().splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def debian_packages(*groups):
    return [entry.split("=")[0] for group, *entries in rows_of("packages.txt") if group in groups
            for entry in entries]


class System:
    """A PATH with the common tools and one package manager, and no other."""

    def __init__(self, folder, manager, installed=(), archive=()):
        self.folder = folder
        (folder / "bin").mkdir()
        for tool in [*TOOLS, "cp", "grep"]:
            (folder / "bin" / tool).symlink_to(shutil.which(tool))
        for name, body in MANAGERS[manager].items():
            self.mock(name, body)
        for name, packages in {"installed": installed, "archive": archive, "lists": ()}.items():
            (folder / name).write_text("".join(f"{package}\n" for package in packages))

    def mock(self, name, body):
        (self.folder / "bin" / name).write_text(f"#!/bin/bash\n{body}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def installed(self):
        return (self.folder / "installed").read_text().split()

    def run(self, script, *arguments, status=0):
        return run([ROOT / "scripts" / script, *arguments], status=status, env={
            "PATH": self.folder / "bin", "MOCKS": self.folder,
            "HS_BUILD_DIR": self.folder / "build"})

    def run_demo(self):
        """The build under test stands in for the one that the demo would make."""
        (self.folder / "build").mkdir()
        (self.folder / "build/build.ninja").touch()
        (self.folder / "build/decoder").symlink_to(BUILD / "decoder")
        self.mock("ninja", "true")
        return self.run("demo")


@pytest.mark.parametrize("manager, command, present, absent", [
    ("dnf", "dnf install", "xz-devel", {"elfutils-libelf-devel", "libzstd-static"}),
    ("pacman", "pacman -S --needed", "xz", {"libelf", "jansson"}),
    ("zypper", "zypper install", "xz-devel", {"libelf-devel", "libzstd-devel-static"}),
])
def test_missing_packages_are_named_until_they_are_there(tmp_path, manager, command, present,
                                                         absent):
    system = System(tmp_path, manager, installed=[present])
    advice = system.run("install-deps").stderr.splitlines()[-1].strip()
    assert advice.startswith(command)
    named = advice.removeprefix(command).split()
    assert absent < set(named) and present not in named

    (tmp_path / "installed").write_text("\n".join([present, *named]))
    assert system.run("install-deps").stderr == ""


def test_an_unknown_system_is_told_debians_names(tmp_path):
    assert "libdwarf-dev" in System(tmp_path, None).run("install-deps").stderr.split()


def test_every_package_of_the_build_has_a_name_everywhere():
    names = {row[0]: row[1:] for row in rows_of("packages-elsewhere.txt")}
    assert all(len(row) == 3 for row in names.values())
    assert [name for name in debian_packages("build") if "-" in names.get(name, ["-"])] == []


@pytest.mark.parametrize("archive", [["lua5.4"], ["lua5.4", "liblua5.4-0-dbg"]])
def test_an_optional_package_is_installed_where_the_release_has_it(tmp_path, archive):
    needed = debian_packages("build")
    system = System(tmp_path, "apt", archive=needed + archive)
    system.run("install-deps", "build", "demo")
    assert sorted(system.installed()) == sorted(needed + archive)

    system.mock("apt-get", "exit 100")
    assert system.run("install-deps", "build", "demo").stderr == ""


def test_a_needed_package_that_the_release_lacks_is_an_error(tmp_path):
    system = System(tmp_path, "apt", archive=set(debian_packages("build")) - {"meson"})
    assert "could not install" in system.run("install-deps", status=1).stderr


def test_the_demo_goes_on_when_its_own_packages_cannot_be_installed(tmp_path):
    system = System(tmp_path, "apt", installed=debian_packages("build"))
    system.mock("apt-cache", 'echo "  Candidate: 1.0"')
    result = system.run_demo()
    assert "could not install" in result.stderr
    assert "parse_setting  leak.c:8" in result.stdout


@pytest.mark.parametrize("manager", ["dnf", "pacman", "zypper", None])
def test_the_demo_needs_no_apt(tmp_path, manager):
    assert "parse_setting  leak.c:8" in System(tmp_path, manager).run_demo().stdout
