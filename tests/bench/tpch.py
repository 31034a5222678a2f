"""The tables of TPC-H, and the source that holds each when they are split."""

from dataclasses import dataclass

from checksums import Layout
from servers import Kind

SOURCES: dict[Kind, str] = {"postgres": "pg", "mysql": "my"}


@dataclass(frozen=True)
class Table(Layout):
    """A table, the server that a split query reads it from, and its index beside the key."""

    kind: Kind
    index: tuple[str, ...] = ()


LINEITEM = Table(
    name="lineitem",
    kind="postgres",
    index=("l_partkey", "l_suppkey"),
    key=("l_orderkey", "l_linenumber"),
    columns={
        "l_orderkey": "bigint",
        "l_partkey": "bigint",
        "l_suppkey": "bigint",
        "l_linenumber": "integer",
        "l_quantity": "decimal(15,2)",
        "l_extendedprice": "decimal(15,2)",
        "l_discount": "decimal(15,2)",
        "l_tax": "decimal(15,2)",
        "l_returnflag": "char(1)",
        "l_linestatus": "char(1)",
        "l_shipdate": "date",
        "l_commitdate": "date",
        "l_receiptdate": "date",
        "l_shipinstruct": "char(25)",
        "l_shipmode": "char(10)",
        "l_comment": "varchar(44)",
    },
)

ORDERS = Table(
    name="orders",
    kind="postgres",
    index=("o_custkey",),
    key=("o_orderkey",),
    columns={
        "o_orderkey": "bigint",
        "o_custkey": "bigint",
        "o_orderstatus": "char(1)",
        "o_totalprice": "decimal(15,2)",
        "o_orderdate": "date",
        "o_orderpriority": "char(15)",
        "o_clerk": "char(15)",
        "o_shippriority": "integer",
        "o_comment": "varchar(79)",
    },
)


PARTSUPP = Table(
    name="partsupp",
    kind="postgres",
    key=("ps_partkey", "ps_suppkey"),
    columns={
        "ps_partkey": "bigint",
        "ps_suppkey": "bigint",
        "ps_availqty": "integer",
        "ps_supplycost": "decimal(15,2)",
        "ps_comment": "varchar(199)",
    },
)

CUSTOMER = Table(
    name="customer",
    kind="mysql",
    key=("c_custkey",),
    columns={
        "c_custkey": "bigint",
        "c_name": "varchar(25)",
        "c_address": "varchar(40)",
        "c_nationkey": "integer",
        "c_phone": "char(15)",
        "c_acctbal": "decimal(15,2)",
        "c_mktsegment": "char(10)",
        "c_comment": "varchar(117)",
    },
)

PART = Table(
    name="part",
    kind="mysql",
    key=("p_partkey",),
    columns={
        "p_partkey": "bigint",
        "p_name": "varchar(55)",
        "p_mfgr": "char(25)",
        "p_brand": "char(10)",
        "p_type": "varchar(25)",
        "p_size": "integer",
        "p_container": "char(10)",
        "p_retailprice": "decimal(15,2)",
        "p_comment": "varchar(23)",
    },
)

SUPPLIER = Table(
    name="supplier",
    kind="mysql",
    key=("s_suppkey",),
    columns={
        "s_suppkey": "bigint",
        "s_name": "char(25)",
        "s_address": "varchar(40)",
        "s_nationkey": "integer",
        "s_phone": "char(15)",
        "s_acctbal": "decimal(15,2)",
        "s_comment": "varchar(101)",
    },
)

NATION = Table(
    name="nation",
    kind="mysql",
    key=("n_nationkey",),
    columns={
        "n_nationkey": "integer",
        "n_name": "char(25)",
        "n_regionkey": "integer",
        "n_comment": "varchar(152)",
    },
)

REGION = Table(
    name="region",
    kind="mysql",
    key=("r_regionkey",),
    columns={
        "r_regionkey": "integer",
        "r_name": "char(25)",
        "r_comment": "varchar(152)",
    },
)

# The largest first, so that loading them side by side ends soonest.
TABLES = [LINEITEM, ORDERS, PARTSUPP, CUSTOMER, PART, SUPPLIER, NATION, REGION]
