"""The schema of the socket API, which must keep working for good."""

from google.protobuf import descriptor_pb2

from support.driver import SOURCE
from support.wire import pb

FIELD = descriptor_pb2.FieldDescriptorProto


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
    promised = set((SOURCE / "tests/proto/schema.txt").read_text().splitlines())
    present = set(schema_lines())
    assert not promised - present, "these were changed or removed, which breaks clients"
    assert not present - promised, "add these lines to schema.txt"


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
