-- pg_tables
SELECT nspname AS schemaname, relname AS tablename, pg_get_userbyid(relowner) AS tableowner, NULL::name AS tablespace,
  relhasindex AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'r'

-- pg_views
SELECT nspname AS schemaname, relname AS viewname, pg_get_userbyid(relowner) AS viewowner, pg_get_viewdef(c.oid) AS definition
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'v'

-- pg_matviews
SELECT nspname AS schemaname, relname AS matviewname, pg_get_userbyid(relowner) AS matviewowner, NULL::name AS tablespace,
  relhasindex AS hasindexes, true AS ispopulated, pg_get_viewdef(c.oid) AS definition
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'm'

-- pg_indexes
SELECT nspname AS schemaname, t.relname AS tablename, i.relname AS indexname, NULL::name AS tablespace,
  pg_get_indexdef(indexrelid) AS indexdef
FROM pg_index JOIN pg_class t ON t.oid = indrelid JOIN pg_class i ON i.oid = indexrelid
JOIN pg_namespace n ON n.oid = t.relnamespace

-- pg_stat_user_tables
SELECT c.oid AS relid, nspname AS schemaname, relname, nullif(reltuples, -1)::bigint AS n_live_tup
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'm') AND n.oid <> 11

-- pg_user
SELECT rolname AS usename, oid AS usesysid, false AS usecreatedb, false AS usesuper, false AS userepl,
  false AS usebypassrls, NULL::text AS passwd, NULL::text AS valuntil, rolconfig AS useconfig
FROM pg_roles

-- information_schema.schemata
SELECT current_database() AS catalog_name, nspname AS schema_name, pg_get_userbyid(nspowner) AS schema_owner,
  NULL::name AS default_character_set_catalog, NULL::name AS default_character_set_schema,
  NULL::name AS default_character_set_name, NULL::text AS sql_path
FROM pg_namespace

-- information_schema.tables
SELECT current_database() AS table_catalog, nspname AS table_schema, relname AS table_name,
  CASE relkind WHEN 'r' THEN 'BASE TABLE' ELSE 'VIEW' END AS table_type, 'NO' AS is_insertable_into, 'NO' AS is_typed,
  obj_description(c.oid) AS comment
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind <> 'i' AND n.oid <> 11

-- information_schema.views
SELECT current_database() AS table_catalog, schemaname AS table_schema, viewname AS table_name,
  definition AS view_definition, 'NONE' AS check_option, 'NO' AS is_updatable, 'NO' AS is_insertable_into
FROM pg_views

-- information_schema.columns
SELECT current_database() AS table_catalog, nspname AS table_schema, relname AS table_name, attname AS column_name,
  attnum::int AS ordinal_position, NULL::text AS column_default, CASE WHEN attnotnull THEN 'NO' ELSE 'YES' END AS is_nullable,
  CASE typcategory WHEN 'A' THEN 'ARRAY' ELSE format_type(atttypid, NULL) END AS data_type,
  NULL::int AS character_maximum_length, NULL::int AS character_octet_length,
  CASE typname WHEN 'int2' THEN 16 WHEN 'int4' THEN 32 WHEN 'int8' THEN 64 WHEN 'float4' THEN 24 WHEN 'float8' THEN 53
    WHEN 'numeric' THEN (nullif(atttypmod, -1) - 4) / 65536 END AS numeric_precision,
  CASE WHEN typname = 'numeric' THEN 10 WHEN typcategory = 'N' THEN 2 END AS numeric_precision_radix,
  CASE WHEN typname = 'numeric' THEN (nullif(atttypmod, -1) - 4) % 65536 WHEN typname IN ('int2', 'int4', 'int8') THEN 0
    END AS numeric_scale,
  CASE WHEN typname = 'date' THEN 0 WHEN typcategory IN ('D', 'T') THEN 6 END AS datetime_precision,
  NULL::name AS collation_name, NULL::name AS domain_schema, NULL::name AS domain_name, current_database() AS udt_catalog,
  'pg_catalog'::name AS udt_schema, typname AS udt_name, 'NO' AS is_identity, NULL::text AS identity_generation,
  'NEVER' AS is_generated, NULL::text AS generation_expression, 'NO' AS is_updatable,
  col_description(attrelid, attnum) AS comment
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
JOIN pg_type t ON t.oid = atttypid WHERE relkind <> 'i' AND n.oid <> 11

-- information_schema.table_constraints
SELECT current_database() AS constraint_catalog, nspname AS constraint_schema, conname AS constraint_name,
  current_database() AS table_catalog, nspname AS table_schema, relname AS table_name,
  CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'FOREIGN KEY' END AS constraint_type, 'NO' AS is_deferrable,
  'NO' AS initially_deferred, 'YES' AS enforced
FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace

-- information_schema.key_column_usage
SELECT current_database() AS constraint_catalog, nspname AS constraint_schema, conname AS constraint_name,
  current_database() AS table_catalog, nspname AS table_schema, relname AS table_name, attname AS column_name,
  part.place::int AS ordinal_position,
  CASE contype WHEN 'f' THEN array_position(indkey, confkey[part.place]) + 1 END AS position_in_unique_constraint
FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace
JOIN pg_index ON indexrelid = conindid CROSS JOIN unnest(conkey) WITH ORDINALITY part(number, place)
JOIN pg_attribute ON attrelid = conrelid AND attnum = part.number

-- information_schema.constraint_column_usage
SELECT current_database() AS table_catalog, tn.nspname AS table_schema, relname AS table_name, attname AS column_name,
  current_database() AS constraint_catalog, cn.nspname AS constraint_schema, conname AS constraint_name
FROM pg_constraint JOIN pg_class c ON c.oid = coalesce(nullif(confrelid, 0), conrelid)
JOIN pg_namespace tn ON tn.oid = relnamespace JOIN pg_namespace cn ON cn.oid = connamespace
JOIN pg_attribute ON attrelid = c.oid AND attnum = ANY (coalesce(confkey, conkey))

-- information_schema.referential_constraints
SELECT current_database() AS constraint_catalog, fn.nspname AS constraint_schema, f.conname AS constraint_name,
  current_database() AS unique_constraint_catalog, pn.nspname AS unique_constraint_schema,
  p.conname AS unique_constraint_name, 'NONE' AS match_option, 'NO ACTION' AS update_rule, 'NO ACTION' AS delete_rule
FROM pg_constraint f JOIN pg_namespace fn ON fn.oid = f.connamespace
LEFT JOIN pg_constraint p ON p.conrelid = f.confrelid AND p.conindid = f.conindid AND p.contype = 'p'
LEFT JOIN pg_namespace pn ON pn.oid = p.connamespace WHERE f.contype = 'f'

-- information_schema.routines
SELECT current_database() AS routine_catalog, NULL::name AS routine_schema, proname AS routine_name,
  proname AS specific_name, 'FUNCTION' AS routine_type, NULL::text AS data_type
FROM pg_proc WHERE pronamespace <> 11

-- information_schema.character_sets
SELECT 'UTF8'::name AS character_set_name, 'UCS'::name AS character_repertoire, 'UTF8'::name AS form_of_use

-- information_schema.table_privileges
SELECT current_user AS grantor, current_user AS grantee, table_catalog, table_schema, table_name,
  'SELECT' AS privilege_type, 'NO' AS is_grantable, 'YES' AS with_hierarchy
FROM information_schema.tables

-- pg_policies
SELECT NULL::name AS schemaname, NULL::name AS tablename, polname AS policyname, NULL::text AS permissive,
  NULL::name[] AS roles, NULL::text AS cmd, polqual AS qual, polwithcheck AS with_check
FROM pg_policy
