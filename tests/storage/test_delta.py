"""A Delta table is its log's current rows, on a disk or in a bucket."""

import json
import struct
import sys
import zlib
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable, WriterProperties, write_deltalake
from repos import loans, run_stages

import steelyard
from steelyard.blocks.frames import to_memory
from steelyard.dvc.graph import ORDER
from steelyard.io.kinds import Reading
from steelyard.io.open_table import as_input, open_table


def in_this_process(work, items, description=""):
    return map(work, items)


@pytest.fixture(params=["disk", "bucket", "bucket in blocks"])
def read(request, bucket):
    """Read the table in the folder `lake`. Tables are made on the disk, so deltalake opens no connection."""

    def rows():
        name = "lake" if request.param == "disk" else bucket.put("lake", Path("lake"))
        engine = {"engine": in_this_process} if "blocks" in request.param else {}
        return to_memory(open_table(as_input(name), Reading(), **engine)[0])

    return rows


def by_id(table):
    return sorted(pa.table(table).to_pylist(), key=lambda row: row["loan_id"])


def test_removed_rows_stay_out_and_later_columns_are_empty_in_earlier_rows(read):
    odd = loans(60).drop(columns="opened").assign(region=["a b/%2F:é", None, "007"] * 20)
    write_deltalake("lake", loans(50, seed=3).drop(columns="opened"), partition_by="region")
    write_deltalake("lake", odd, mode="overwrite", partition_by="region")
    DeltaTable("lake").delete("age > 60")
    DeltaTable("lake").create_checkpoint()
    later = loans(40, seed=1).drop(columns="opened").assign(children=2)
    write_deltalake("lake", later, mode="append", schema_mode="merge")
    DeltaTable("lake").update({"income": "1.5"}, predicate="loan_id = 'L1-0003'")
    found = read()
    assert by_id(found) == by_id(DeltaTable("lake").scan())
    assert len(found) == (odd["age"] <= 60).sum() + 40
    assert found["children"].dtype == "Int64"


def test_appended_rows_come_last(read):
    parts = [loans(20, seed) for seed in range(6)]
    for part in parts:
        write_deltalake("lake", part, mode="append")
    assert list(read()["loan_id"]) == list(pd.concat(parts)["loan_id"])


def test_columns_that_the_files_name_otherwise(read):
    table = loans(40).drop(columns="opened")
    write_deltalake("lake", table, partition_by="region", configuration={"delta.columnMapping.mode": "name"})
    assert by_id(read()) == by_id(table)


def commit(version, *actions):
    Path(f"lake/_delta_log/{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def delete_by_vector(rows):
    """Mark rows of the table's one file as deleted, as Spark does: by a roaring bitmap beside it."""
    bitmap = struct.pack(f"<IIHHI{len(rows)}H", 12346, 1, 0, len(rows) - 1, 16, *rows)
    data = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    content = b"\1" + struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))
    Path("lake/deletion_vector_00000000-0000-0000-0000-000000000000.bin").write_bytes(content)
    first = Path(f"lake/_delta_log/{0:020}.json").read_text().splitlines()
    (add,) = (action["add"] for action in map(json.loads, first) if "add" in action)
    vector = {
        "storageType": "u",
        "pathOrInlineDv": "0" * 20,
        "offset": 1,
        "sizeInBytes": len(data),
        "cardinality": len(rows),
    }
    commit(
        1, {"remove": {"path": add["path"], "dataChange": True}}, {"add": add | {"deletionVector": vector}}
    )


def test_rows_in_a_deletion_vector_stay_out(read):
    table, deleted = loans(100).assign(region="a b/%2F:é"), [0, 7, *range(20, 40), 61]
    options = {"writer_properties": WriterProperties(max_row_group_size=20), "partition_by": "region"}
    write_deltalake("lake", table, configuration={"delta.enableDeletionVectors": "true"}, **options)
    delete_by_vector(deleted)
    assert list(read()["loan_id"]) == list(table.drop(deleted)["loan_id"])


def test_a_table_that_cannot_be_read_rightly_is_refused(monkeypatch):
    write_deltalake("lake", loans(), partition_by="region")
    with pytest.raises(steelyard.DataError, match="Name the whole table"):
        steelyard.balance("lake/region=north", "label")
    next(Path("lake/region=south").iterdir()).unlink()
    with pytest.raises(steelyard.DataError, match="is part of the table, but is no longer there"):
        steelyard.balance("lake", "label")
    DeltaTable("lake").delete()
    with pytest.raises(steelyard.DataError, match="There are no rows in lake"):
        steelyard.balance("lake", "label")
    features = {"readerFeatures": ["fromTheFuture"], "writerFeatures": ["fromTheFuture"]}
    commit(2, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    with pytest.raises(steelyard.DataError, match="fromTheFuture"):
        steelyard.balance("lake", "label")
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(steelyard.SettingsError, match=r"\[delta\] extra"):
        steelyard.balance("lake", "label")


def test_the_manifest_names_the_version_that_was_read(bucket, tmp_path):
    write_deltalake("lake", loans())
    write_deltalake("lake", loans(80, seed=1), mode="append")
    url = bucket.put("lake", Path("lake"))
    run_stages(tmp_path, ORDER[:2], input=url)
    write_deltalake("lake", loans(80, seed=2), mode="append")  # while the stages run
    DeltaTable("lake").create_checkpoint()
    bucket.put("lake", Path("lake"))
    manifest = steelyard.load_release(run_stages(tmp_path, ORDER[2:-1], input=url)).manifest
    assert (manifest["inputs"]["input_delta_version"], manifest["rows"]["input"]) == (1, 480)
