"""What must keep working for good: the schema, and the library's exports."""

import re
import subprocess

import pytest
from google.protobuf import descriptor_pb2

from support.daemons import needs_plain_build
from support.driver import BUILD, SOURCE
from support.wire import pb

LIBRARY = BUILD / "libclient" / "libisokex.so"
RELEASED_ABI = SOURCE / "tests/libclient/baseline/libisokex.abi"
FIELD = descriptor_pb2.FieldDescriptorProto

needs_shared_library = pytest.mark.skipif(not LIBRARY.exists(), reason="a static build")


def schema_lines():
    """One line for each field and enum value, with all that the wire or generated code depends on."""
    enums = list(pb.DESCRIPTOR.enum_types_by_name.values())
    for message in pb.DESCRIPTOR.message_types_by_name.values():
        assert not message.nested_types
        enums += message.enum_types
        for field in message.fields:
            named = field.message_type or field.enum_type
            kind = named.full_name if named else FIELD.Type.Name(field.type).removeprefix("TYPE_").lower()
            label = "repeated " if field.label == FIELD.LABEL_REPEATED else "oneof " if field.containing_oneof else ""
            yield f"{field.full_name} = {field.number} {label}{kind}"
    for enum in enums:
        yield from (f"{enum.full_name}.{value.name} = {value.number}" for value in enum.values)


def test_the_schema_only_grows():
    promised = set((SOURCE / "tests/libclient/baseline/schema.txt").read_text().splitlines())
    present = set(schema_lines())
    assert not promised - present, "these were changed or removed, which breaks clients"
    assert not present - promised, "add these lines to baseline/schema.txt"


def test_no_message_contains_itself():
    def walk(message, ancestors):
        assert message.name not in ancestors
        for field in message.fields:
            if field.message_type:
                walk(field.message_type, ancestors | {message.name})

    walk(pb.Request.DESCRIPTOR, set())
    walk(pb.Response.DESCRIPTOR, set())


def test_the_api_manual_has_every_request_and_error_code():
    manual = (SOURCE / "docs/api.md").read_text()
    names = [field.name for field in pb.Request.DESCRIPTOR.oneofs[0].fields] + pb.Error.Code.keys()
    assert [name for name in names if f"`{name}`" not in manual] == []


def inspect(*command):
    return subprocess.run([*command, LIBRARY], check=True, capture_output=True, text=True).stdout


@needs_shared_library
def test_the_library_exports_its_header_and_nothing_else():
    header = re.sub(r"/\*.*?\*/", "", (SOURCE / "libclient/include/isokex.h").read_text(), flags=re.DOTALL)
    declared = set(re.findall(r"\b(isokex_\w+)\(", header)) - {"isokex_defaults"}
    exported = {line.split()[-1] for line in inspect("nm", "-D", "--defined-only").splitlines()}
    released = set(re.findall(r"<elf-symbol name='(\w+)'", RELEASED_ABI.read_text()))
    versioned = {f"{name}@@ISOKEX_{1 if name in released else 2}" for name in declared}
    assert exported == versioned | {"ISOKEX_1", "ISOKEX_2"}


@needs_shared_library
@needs_plain_build
def test_the_library_is_thin_and_never_prints_exits_or_takes_a_signal():
    dynamic = inspect("readelf", "--dynamic")
    needed = {name for name in re.findall(r"NEEDED.*\[(.*?)\.so", dynamic) if not name.startswith("ld-")}
    assert needed == {"libc", "libprotobuf-c"} and "[libisokex.so.1]" in dynamic
    imported = re.findall(r" U (\w+)", inspect("nm", "-D"))
    forbidden = r"_*(v?f?printf(_chk)?|f?puts|perror|exit|abort|signal|sigaction|pthread_\w+|fork)"
    assert "recv" in "".join(imported) and [name for name in imported if re.fullmatch(forbidden, name)] == []
