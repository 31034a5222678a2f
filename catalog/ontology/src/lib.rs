//! The DCPAC ontology, and the terms that the catalog uses: one module of constants for each vocabulary.
//!
//! A class is named with `_CLASS` where a property has the same name.

/// The ontology, in Turtle.
pub const DCPAC: &str = include_str!("../dcpac.ttl");

/// What every record of the catalog must conform to, in SHACL.
pub const SHAPES: &str = include_str!("../shapes.ttl");

/// What another catalog must conform to, to be imported.
pub const IMPORT_SHAPES: &str = include_str!("../import-shapes.ttl");

macro_rules! vocabularies {
    ($($module:ident $namespace:literal { $($constant:ident $name:literal,)* })*) => {
        $(pub mod $module {
            use oxrdf::NamedNodeRef;

            pub const NAMESPACE: &str = $namespace;
            $(pub const $constant: NamedNodeRef<'static> = NamedNodeRef::new_unchecked(concat!($namespace, $name));)*
        })*

        /// Each vocabulary's usual prefix, and its namespace.
        pub const PREFIXES: &[(&str, &str)] = &[$((stringify!($module), $namespace),)*];

        /// Every term above.
        pub const TERMS: &[oxrdf::NamedNodeRef<'static>] = &[$($($module::$constant,)*)*];
    };
}

vocabularies! {
    csvw "http://www.w3.org/ns/csvw#" {
        COLUMN_CLASS "Column", FOREIGN_KEY_CLASS "ForeignKey", SCHEMA "Schema",
        TABLE_REFERENCE "TableReference", COLUMN "column", COLUMN_REFERENCE "columnReference",
        FOREIGN_KEY "foreignKey", NAME "name", PRIMARY_KEY "primaryKey", REFERENCE "reference",
        REQUIRED "required", RESOURCE "resource", TABLE_SCHEMA "tableSchema",
        DIALECT_CLASS "Dialect", DIALECT "dialect", DELIMITER "delimiter", DOUBLE_QUOTE "doubleQuote",
        ENCODING "encoding", HEADER_ROW_COUNT "headerRowCount", LINE_TERMINATORS "lineTerminators",
        QUOTE_CHAR "quoteChar", SKIP_INITIAL_SPACE "skipInitialSpace", SKIP_ROWS "skipRows",
    }
    dcat "http://www.w3.org/ns/dcat#" {
        CATALOG_CLASS "Catalog", DATA_SERVICE "DataService", DATASET_CLASS "Dataset",
        DISTRIBUTION_CLASS "Distribution", ACCESS_SERVICE "accessService", BYTE_SIZE "byteSize",
        CATALOG "catalog", DATASET "dataset", DISTRIBUTION "distribution", DOWNLOAD_URL "downloadURL",
        ENDPOINT_URL "endpointURL", KEYWORD "keyword", MEDIA_TYPE "mediaType",
        SERVES_DATASET "servesDataset", SERVICE "service", THEME "theme", THEME_TAXONOMY "themeTaxonomy",
        ACCESS_URL "accessURL", END_DATE "endDate", LANDING_PAGE "landingPage", START_DATE "startDate",
        VERSION "version",
    }
    dct "http://purl.org/dc/terms/" {
        DESCRIPTION "description", IDENTIFIER "identifier", ISSUED "issued", MODIFIED "modified",
        TITLE "title", HAS_VERSION "hasVersion", ACCESS_RIGHTS "accessRights",
        ACCRUAL_PERIODICITY "accrualPeriodicity", CONFORMS_TO "conformsTo", FREQUENCY "Frequency",
        IS_REPLACED_BY "isReplacedBy", LANGUAGE "language", LICENSE "license",
        LICENSE_DOCUMENT "LicenseDocument", LINGUISTIC_SYSTEM "LinguisticSystem", LOCATION "Location",
        MEDIA_TYPE "MediaType", PERIOD_OF_TIME "PeriodOfTime", PUBLISHER "publisher", RELATION "relation",
        RIGHTS_STATEMENT "RightsStatement", SPATIAL "spatial", STANDARD "Standard", SUBJECT "subject",
        TEMPORAL "temporal",
    }
    foaf "http://xmlns.com/foaf/0.1/" {
        ACCOUNT_NAME "accountName", NAME "name", AGENT "Agent", DOCUMENT "Document",
    }
    odrl "http://www.w3.org/ns/odrl/2/" {
        CONSTRAINT_CLASS "Constraint", PARTY_COLLECTION "PartyCollection", PERMISSION_CLASS "Permission",
        POLICY "Policy", PROHIBITION_CLASS "Prohibition", ACTION "action", ASSIGNEE "assignee",
        CONSTRAINT "constraint", DATE_TIME "dateTime", DELETE "delete", DISPLAY "display", GTEQ "gteq",
        LEFT_OPERAND "leftOperand", LT "lt", MODIFY "modify", OPERATOR "operator", PART_OF "partOf",
        PERMISSION "permission", PROFILE "profile", PROHIBITION "prohibition", READ "read",
        RIGHT_OPERAND "rightOperand", TARGET "target", UID "uid", AGREEMENT "Agreement", AND "and",
        AND_SEQUENCE "andSequence", ASSET_COLLECTION "AssetCollection", ASSIGNER "assigner", CONFLICT "conflict",
        EQ "eq", GT "gt", IS_A "isA", LTEQ "lteq", NEQ "neq", OR "or", PERM "perm", PROHIBIT "prohibit",
        REFINEMENT "refinement", SET "Set", SOURCE "source", USE "use", WRITE "write",
    }
    prov "http://www.w3.org/ns/prov#" {
        ACTIVITY "Activity", AGENT "Agent", ENDED_AT_TIME "endedAtTime",
        INVALIDATED_AT_TIME "invalidatedAtTime", STARTED_AT_TIME "startedAtTime", USED "used",
        WAS_ASSOCIATED_WITH "wasAssociatedWith", WAS_ATTRIBUTED_TO "wasAttributedTo",
        WAS_DERIVED_FROM "wasDerivedFrom", WAS_GENERATED_BY "wasGeneratedBy", ENTITY "Entity",
        GENERATED "generated", VALUE "value", WAS_INFLUENCED_BY "wasInfluencedBy",
        SOFTWARE_AGENT "SoftwareAgent",
    }
    skos "http://www.w3.org/2004/02/skos/core#" {
        CONCEPT "Concept", ALT_LABEL "altLabel", BROADER "broader", IN_SCHEME "inScheme", NOTATION "notation",
        PREF_LABEL "prefLabel", COLLECTION "Collection", CONCEPT_SCHEME "ConceptScheme", DEFINITION "definition",
        HIDDEN_LABEL "hiddenLabel", MEMBER "member", MEMBER_LIST "memberList", NARROWER "narrower",
        ORDERED_COLLECTION "OrderedCollection",
    }
    rdfs "http://www.w3.org/2000/01/rdf-schema#" {
        CLASS "Class", COMMENT "comment", LABEL "label", RESOURCE "Resource", SEE_ALSO "seeAlso",
        SUB_CLASS_OF "subClassOf",
    }
    owl "http://www.w3.org/2002/07/owl#" {
        CLASS "Class", OBJECT_PROPERTY "ObjectProperty", ONTOLOGY "Ontology", ALL_VALUES_FROM "allValuesFrom",
        HAS_VALUE "hasValue", SOME_VALUES_FROM "someValuesFrom",
    }
    dcpac "urn:vlake:dcpac:" {
        GENERATION_ACTIVITY "GenerationActivity", MASK "Mask", MODIFICATION_ACTIVITY "ModificationActivity",
        QUERY_ACTIVITY "QueryActivity", RAW_FILE "RawFile", RELATIONAL_TABLE "RelationalTable",
        ROW_FILTER "RowFilter", STORE "Store", TABULAR_FILE "TabularFile", TOMBSTONE "Tombstone",
        VIEW "View", ACCESS "access", ACCOUNT "account", ARROW_TYPE "arrowType", ATTRIBUTES "attributes",
        DATASET_COUNT "datasetCount", DEFAULT_SCHEMA "defaultSchema", DIGEST "digest", DISABLED "disabled",
        ENTITY_NAME "entityName", EXCEPT "except", EXPRESSION "expression", GOVERN "govern",
        HARVESTED_AT "harvestedAt", KEY_POSITION "keyPosition", KINDS "kinds", KNOWN_COLUMN "knownColumn",
        LOOKUP_KEY "lookupKey", NATIVE_ID "nativeId", NATIVE_TYPE "nativeType", ON_COLUMN "onColumn",
        ON_DATASET "onDataset", ON_SOURCE "onSource", ON_STORE "onStore", OPTIONS "options",
        OVERLAPS "overlaps", PAIRS "pairs", PATH "path", POSITION "position", READING "reading",
        READ_WHOLE "readWhole", SHEET "sheet",
        REFERENCES "references", ROW_COUNT "rowCount", SCHEMA_NAME "schemaName", SECRETS "secrets",
        SOURCE "source", STATEMENT "statement", TRUST_VIEW "trustView", UNTRACED "untraced",
        WARNING "warning", LAKE_FILE "LakeFile", DECLARES "declares", GATEWAY_VIEW "GatewayView",
        AUTHOR "author", BYTE_COUNT "byteCount", CLAIMS "claims", CONTENT_TYPE "contentType",
        DECIDED_COLUMN "decidedColumn", DERIVATIONS "derivations", LAST_COLUMN "lastColumn", RAN_AS "ranAs",
        SECURITY_CLASS "securityClass", SENT "sent", STATE "state", TAG "tag", TAGS "tags",
        TRUSTED_STATE "trustedState", DISTINCT_COUNTS "distinctCounts",
        EXTERNAL_DATASET "ExternalDataset", GRAPH "Graph", RUN "Run", SIGNAL_NAME "SignalName", SIGNAL_SET "SignalSet",
        TEMPLATE "Template", VOCABULARY "Vocabulary", CHANGE "change", CHANGED "changed", CHANGED_AT "changedAt",
        CONCEPT "concept", DESCRIBES "describes", DETAIL "detail", ERROR "error", JOB "job", LANGUAGE "language",
        LINKED_BY "linkedBy", LOADING "loading", LOCATION "location", PARAMETERS "parameters",
        REPORTED "reported", REPORTED_BY "reportedBy", REWRITTEN "rewritten", RUN_KEY "runKey", SIGNAL "signal",
        SIGNALS "signals", SUGGESTION "suggestion", RELATIONSHIP "Relationship", FROM_DATASET "fromDataset",
        TO_DATASET "toDataset", COLUMN_PAIRS "columnPairs", STANDING "standing", EVIDENCE "evidence",
        DECIDED_BY "decidedBy", TASK "Task", OUTPUT "output", MAKING "making", READ_FROM "readFrom",
        RECORDED_COMMITS "recordedCommits",
    }
}
