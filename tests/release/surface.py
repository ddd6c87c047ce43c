"""Reads from one version the names that programs depend on. Each function gives a set of facts, or a table."""

import functools
import json
import os
import re
import sys

from google.protobuf import descriptor_pb2

from support.programs import run

FIELD = descriptor_pb2.FieldDescriptorProto


@functools.cache
def commands_and_flags(version):
    """{"peer add": {"--address", ...}, ...}"""
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?) ", run(version.isokex, "--help").stdout, re.MULTILINE)
    helps = {command: run(version.isokex, *command.split(), "--help").stdout for command in commands}
    return {command: set(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE)) for command, text in helps.items()}


@functools.cache
def daemon_flags(version):
    """{"max-keys": "N", "seccomp": "", ...}"""
    return dict(re.findall(r"^  --([\w-]+) ?([A-Z]*) ", run(version.isokexd, "--help").stdout, re.MULTILINE))


def daemon_keys(version):
    flags_only = "config", "check", "help", "version"
    return {name: kind for name, kind in daemon_flags(version).items() if name not in flags_only}


def daemon_defaults(version):
    """The defaults that --help gives as a value. Those that it describes in words are left out."""
    return dict(re.findall(r"^  --([\w-]+) .*\((\S+)\)$", run(version.isokexd, "--help").stdout, re.MULTILINE))


def service_keys(version):
    """{"rate": "0", "users": "none", ...}. The daemon does not list them, so these are its manual's."""
    pages = "".join(page.read_text() for page in (version.source / "docs").rglob("*.md"))
    table = re.search(r"^\| Key of `\[service NAME\]`.*?\n\n", pages, re.MULTILINE | re.DOTALL)[0]
    rows = [row.split("|") for row in table.strip().splitlines()[2:]]
    return {key: row[2].strip(" `") for row in rows for key in re.findall(r"`(.*?)`", row[1])}


def metrics(text):
    """Each family's type, and each series with its labels."""
    facts = set(re.findall(r"^# TYPE .*", text, re.MULTILINE))
    for name, labels in re.findall(r"^(\w+)(?:\{(.*)\})? ", text, re.MULTILINE):
        if name == "isokex_build_info":
            facts.update(f"{name} has the label {label}" for label in re.findall(r'(\w+)="', labels))
        else:
            facts.add(f"{name} {sorted(labels.split(','))}")
    return facts


def symbols(version):
    """The library's exports with their versions, such as isokex_open@ISOKEX_1."""
    lines = run("nm", "-D", "--defined-only", version.library).stdout.splitlines()
    return {line.split()[-1].replace("@@", "@") for line in lines}


def soname(version):
    return re.findall(r"SONAME.*\[(.*)\]", run("readelf", "--dynamic", version.library).stdout)


def header_layout(version, folder):
    """Each enum value, and each struct member's place and size, as a compiler sees them."""
    header = version.headers / "isokex.h"
    text = run("cc", "-E", "-P", header).stdout
    values = sorted(set(re.findall(r"\bISOKEX_\w+", text)))
    for struct, body in re.findall(r"(struct isokex_\w+) \{(.*?)\}", text, re.DOTALL):
        for member in re.findall(r"(\w+);", body):
            values += [f"offsetof({struct}, {member})", f"sizeof((({struct} *)0)->{member})"]
    values.append("sizeof(struct isokex_bytes)")  # It is passed by value, so it alone cannot grow.
    prints = "".join(f'printf("{value} = %d\\n", (int){value});' for value in values)
    run("cc", "-include", "stdio.h", "-include", header, "-o", folder / "layout", "-xc", "-",
        input=f"int main(void) {{ {prints} }}")
    return run(folder / "layout").stdout.splitlines()


def schema(version, name, folder):
    """Each field and enum value, with all that the wire or generated code depends on."""
    paths = {path.resolve() for path in version.source.glob(f"[!b]*/**/{name}")}
    assert len(paths) == 1, paths
    run("protoc", f"--descriptor_set_out={folder / 'schema'}", name, cwd=paths.pop().parent)
    file, = descriptor_pb2.FileDescriptorSet.FromString((folder / "schema").read_bytes()).file

    def walk(scope, messages, enums):
        for enum in enums:
            yield from (f"{scope}.{enum.name}.{value.name} = {value.number}" for value in enum.value)
        for message in messages:
            for field in message.field:
                oneof = f" in {message.oneof_decl[field.oneof_index].name}" if field.HasField("oneof_index") else ""
                kind = f"{FIELD.Label.Name(field.label)} {field.type_name or FIELD.Type.Name(field.type)}"
                yield f"{scope}.{message.name}.{field.name} = {field.number}: {kind}{oneof}"
            yield from walk(f"{scope}.{message.name}", message.nested_type, message.enum_type)

    return set(walk(file.package, file.message_type, file.enum_type))


def installed_files(version):
    """The paths relative to the prefix, without the library's minor version."""
    def introspect(what):
        return json.loads((version.build / "meson-info" / f"intro-{what}.json").read_text())

    prefix, = (option["value"] for option in introspect("buildoptions") if option["name"] == "prefix")
    paths = (os.path.relpath(path, prefix) for path in introspect("installed").values())
    return {re.sub(r"(\.so\.\d+)[.\d]*$", r"\1", path) for path in paths}


def python_names(site):
    """A parameter that gains a default breaks nobody, so `required` is a table of its own."""
    return json.loads(run(sys.executable, "-c", LIST_PYTHON_NAMES, env=os.environ | {"PYTHONPATH": str(site)}).stdout)


LIST_PYTHON_NAMES = """
import dataclasses, inspect, json, isokex
facts, required = [], {}
for name in isokex.__all__:
    owner = getattr(isokex, name)
    facts += [f"{name} is a {base.__name__}" for base in getattr(owner, "__mro__", [type(owner)])]
    members = {name: owner} | {f"{name}.{inner}": member for inner, member in getattr(owner, "__dict__", {}).items()
                               if not inner.startswith("_") or inner in ("__enter__", "__exit__")}
    for path, member in members.items():
        facts.append(f"{path} exists")
        parameters = inspect.signature(member).parameters.values() if callable(member) else []
        required[path] = [p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name]
        for place, p in enumerate(parameters):
            facts.append(f"{path} takes {p.name}" + (" by name" if p.kind == p.KEYWORD_ONLY else f" at {place}"))
            if p.kind == p.POSITIONAL_OR_KEYWORD and p.name != "self":
                facts.append(f"{path} takes {p.name} by name")
            if p.default is not p.empty and not dataclasses.is_dataclass(p.default):
                facts.append(f"{path} takes {p.name}, by default {p.default!r}")
print(json.dumps({"facts": facts, "required": required}))
"""
