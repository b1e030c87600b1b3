"""A SentencePiece model file as a message. Fields that are not named here pass through unchanged.

SentencePiece's own class loads only with the newest protobuf, which Dagster may hold back.
"""

import functools
from typing import Any

# By message: each field's name, number, type and default.
_FIELDS = {
    "Piece": [("piece", 1, "string", ""), ("score", 2, "float", "0"), ("type", 3, "int32", "1")],
    "Trainer": [
        ("model_type", 3, "int32", "1"),
        ("vocab_size", 4, "int32", "8000"),
        ("byte_fallback", 35, "bool", "false"),
        ("unk_id", 40, "int32", "0"),
        ("unk_piece", 45, "string", "<unk>"),
        ("bos_piece", 46, "string", "<s>"),
        ("eos_piece", 47, "string", "</s>"),
    ],
    "Normalizer": [
        ("precompiled_charsmap", 2, "bytes", ""),
        ("add_dummy_prefix", 3, "bool", "true"),
        ("remove_extra_whitespaces", 4, "bool", "true"),
    ],
}


def parse_model(model: bytes) -> Any:
    return _model_class().FromString(model)


@functools.cache
def _model_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="model.proto")
    for message, fields in _FIELDS.items():
        add = file.message_type.add(name=message).field.add
        for name, number, kind, default in fields:
            add(name=name, number=number, type=f"TYPE_{kind.upper()}", default_value=default)
    add = functools.partial(file.message_type.add(name="Model").field.add, type="TYPE_MESSAGE")
    add(name="pieces", number=1, type_name=".Piece", label="LABEL_REPEATED")
    add(name="trainer_spec", number=2, type_name=".Trainer")
    add(name="normalizer_spec", number=3, type_name=".Normalizer")
    return message_factory.GetMessages([file])["Model"]
