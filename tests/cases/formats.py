"""Writes the folder `formats` with other projects' writers.

It needs: pip install pyarrow deltalake fastavro openpyxl xlwt
"""

import shutil
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import fastavro
import openpyxl
import pyarrow as pa
import xlwt
from deltalake import DeltaTable, write_deltalake
from pyarrow import feather, orc

HERE = Path(__file__).parent / "formats"
shutil.rmtree(HERE, ignore_errors=True)
HERE.mkdir()

ROWS = [
    {
        "id": 9007199254740993,
        "town": "Málaga",
        "amount": Decimal("12.50"),
        "day": date(2020, 2, 29),
        "at": datetime(2020, 2, 29, 12, 0, 0, 123456, UTC),
        "tags": ["a", "b"],
    },
    {"id": 2, "town": None, "amount": None, "day": None, "at": None, "tags": None},
]
TYPES = [
    pa.int64(),
    pa.string(),
    pa.decimal128(10, 2),
    pa.date32(),
    pa.timestamp("us", "UTC"),
    pa.list_(pa.string()),
]
table = pa.Table.from_pylist(ROWS, pa.schema(list(zip(ROWS[0], TYPES, strict=True))))

orc.write_table(table, HERE / "stripes.orc", compression="zstd")
feather.write_feather(table, HERE / "frame.feather", chunksize=1)
with pa.ipc.new_stream(HERE / "stream.arrows", table.schema) as stream:
    stream.write_table(table)

AVRO = [
    "long",
    "string",
    {"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2},
    {"type": "int", "logicalType": "date"},
    {"type": "long", "logicalType": "timestamp-micros"},
    {"type": "array", "items": "string"},
]
fields = [
    {"name": name, "type": ["null", own]}
    for name, own in zip(ROWS[0], AVRO, strict=True)
]
with (HERE / "records.avro").open("wb") as file:
    schema = {"type": "record", "name": "row", "fields": fields}
    fastavro.writer(file, schema, ROWS, codec="deflate", sync_interval=1)

# Old rows are overwritten, the log before a checkpoint is lost, and a column is added after it.
ledger = HERE / "ledger"
write_deltalake(ledger, pa.table({"n": [99], "site": ["old"]}), partition_by=["site"])
rows = pa.table(
    {"n": [1, 2, 3, 4], "site": ["north east", "north east", "south", None]}
)
write_deltalake(ledger, rows, mode="overwrite")
DeltaTable(ledger).create_checkpoint()
DeltaTable(ledger).delete("n = 2")
rows = pa.table({"n": [5], "site": ["south"], "place": [{"x": 1, "names": ["a"]}]})
write_deltalake(ledger, rows, mode="append", schema_mode="merge")
(ledger / "_delta_log" / f"{0:020}.json").unlink()

book = openpyxl.Workbook()
sales = book.active
sales.title = "Sales"
sales["B1"] = "Sales in February"
for at, row in enumerate(
    [
        ["zip", "amount", "day", "at", "paid", "opens"],
        [
            "00420",
            0.1 + 0.2,
            date(2020, 2, 29),
            datetime(2020, 2, 29, 12, 30),
            True,
            time(9, 5),
        ],
        ["10115", 1234.567, date(2020, 3, 1), datetime(2020, 3, 1), False, "#N/A"],
        ["Total", 1234.867],
    ]
):
    for column, value in enumerate(row):
        sales.cell(at + 3, column + 2, value)
pay = book.create_sheet("Pay")
for row in [["name", "pay"], ['Ash "A"\nBirch', 90]]:
    pay.append(row)
typed = book.create_sheet("Typed")
for value in ["kg", 1.234, "2,5"]:
    typed.append([value])
book.create_sheet("Empty")
hidden = book.create_sheet("Hidden")
hidden.append(["secret"])
hidden.sheet_state = "hidden"
book.save(HERE / "office.xlsx")

old = xlwt.Workbook()
sheet = old.add_sheet("Only")
for column, (name, value) in enumerate([("town", "Málaga"), ("n", 2)]):
    sheet.write(0, column, name)
    sheet.write(1, column, value)
old.save(str(HERE / "old.xls"))
