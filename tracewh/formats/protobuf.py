"""Protobuf message classes from tables of fields, with no generated code to keep in step."""

from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto


def messages(schema: Mapping[str, str]) -> dict[str, Any]:
    """Build messages from lines of `number name type`, where `type*` repeats.

    A type is a scalar's name or another message of the schema. On the wire, a map is a repeated
    message of 1 key and 2 value, and a member of a oneof is an optional field. These are proto2
    messages, in which every field tells whether it was set.

    >>> Pair = messages({"Pair": "1 key int64, 2 values string*"})["Pair"]
    >>> Pair(key=1, values=["a"]).SerializeToString()
    b'\\x08\\x01\\x12\\x01a'
    """
    file = descriptor_pb2.FileDescriptorProto(name="schema.proto", syntax="proto2")
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for number, field_name, kind in (field.split() for field in fields.split(",") if field):
            label = _Field.LABEL_REPEATED if kind.endswith("*") else _Field.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=int(number), label=label)
            if (kind := kind.removesuffix("*")) in schema:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = _Field.Type.Value(f"TYPE_{kind.upper()}")
    # A pool of its own cannot clash with TensorFlow's in the same process.
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {n: message_factory.GetMessageClass(pool.FindMessageTypeByName(n)) for n in schema}
