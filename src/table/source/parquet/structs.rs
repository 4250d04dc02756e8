//! The types of the fields in Parquet's footer and page headers, from `parquet.thrift`.
//!
//! The decoder reads a field as the type that it expects, whatever type the file declares. A file that declared
//! another could show the guard one thing and the decoder another, so the guard refuses it.

use super::thrift::Type::{self, Any, Binary, Boolean, Byte, Double, Integer, List, Struct};

pub const FILE_METADATA: Type =
    Struct(&[Integer, List(&SCHEMA_ELEMENT), Integer, List(&ROW_GROUP), List(&KEY_VALUE), Binary, List(&CHOICE)]);

pub const SCHEMA_ELEMENT: Type =
    Struct(&[Integer, Integer, Integer, Binary, Integer, Integer, Integer, Integer, Integer, LOGICAL_TYPE]);

pub const PAGE_HEADER: Type =
    Struct(&[Integer, Integer, Integer, Integer, DATA_PAGE, EMPTY, DICTIONARY_PAGE, DATA_PAGE_V2]);

const EMPTY: Type = Struct(&[]);
/// A union whose cases hold nothing, as a time's unit and a column's order are.
const CHOICE: Type = Struct(&[EMPTY; 3]);
const KEY_VALUE: Type = Struct(&[Binary, Binary]);

const LOGICAL_TYPE: Type = Struct(&[
    EMPTY,                       // string
    EMPTY,                       // map
    EMPTY,                       // list
    EMPTY,                       // enum
    Struct(&[Integer, Integer]), // decimal
    EMPTY,                       // date
    Struct(&[Boolean, CHOICE]),  // time
    Struct(&[Boolean, CHOICE]),  // timestamp
    Any,                         // not assigned
    Struct(&[Byte, Boolean]),    // integer
    EMPTY,                       // unknown
    EMPTY,                       // JSON
    EMPTY,                       // BSON
    EMPTY,                       // UUID
    EMPTY,                       // half-precision float
    Struct(&[Byte]),             // variant
    Struct(&[Binary]),           // geometry
    Struct(&[Binary, Integer]),  // geography
    EMPTY,                       // file
]);

const ROW_GROUP: Type =
    Struct(&[List(&COLUMN_CHUNK), Integer, Integer, List(&SORTING_COLUMN), Integer, Integer, Integer]);
const SORTING_COLUMN: Type = Struct(&[Integer, Boolean, Boolean]);
const COLUMN_CHUNK: Type = Struct(&[Binary, Integer, COLUMN_METADATA, Integer, Integer, Integer, Integer]);

const COLUMN_METADATA: Type = Struct(&[
    Integer,          // physical type
    List(&Integer),   // encodings
    List(&Binary),    // path in the schema
    Integer,          // codec
    Integer,          // values
    Integer,          // expanded size
    Integer,          // stored size
    List(&KEY_VALUE), // metadata
    Integer,          // offset of the data
    Integer,          // offset of the index
    Integer,          // offset of the dictionary
    STATISTICS,
    List(&ENCODING_STATISTICS),
    Integer, // offset of the Bloom filter
    Integer, // its length
    SIZE_STATISTICS,
    GEOSPATIAL_STATISTICS,
]);

const STATISTICS: Type = Struct(&[Binary, Binary, Integer, Integer, Binary, Binary, Boolean, Boolean, Integer]);
const ENCODING_STATISTICS: Type = Struct(&[Integer; 3]);
const SIZE_STATISTICS: Type = Struct(&[Integer, List(&Integer), List(&Integer)]);
const GEOSPATIAL_STATISTICS: Type = Struct(&[Struct(&[Double; 8]), List(&Integer)]);

const DATA_PAGE: Type = Struct(&[Integer, Integer, Integer, Integer, STATISTICS]);
const DICTIONARY_PAGE: Type = Struct(&[Integer, Integer, Boolean]);
const DATA_PAGE_V2: Type = Struct(&[Integer, Integer, Integer, Integer, Integer, Integer, Boolean, STATISTICS]);
