//! The files of statistics packages and spreadsheets, whole and damaged. `samples/make.py` wrote the samples.

use std::io::Write;

use logitd::{Allowance, Budget, Code, ReadOptions};
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};
use serde_json::json;

use crate::support::*;

const SAMPLES: [&str; 10] = [
    "plain.sas7bdat",
    "compressed.sas7bdat",
    "plain.sav",
    "bytecode.sav",
    "zlib.zsav",
    "114.dta",
    "118.dta",
    "97.xls",
    "binary.xlsb",
    "open.ods",
];

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/service/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The cells of some columns, as file scoring copies them.
fn cells(server: &Server, file: Vec<u8>, columns: &[&str]) -> Vec<String> {
    let query: Vec<_> = columns.iter().map(|column| format!("keep={column}")).collect();
    let reply = server.call("POST", &format!("/v1/models/m/predict/file?{}", query.join("&")), file);
    assert_eq!(reply.status, 200, "{}", reply.text());
    reply.text().lines().skip(1).map(|line| line.split(',').take(columns.len()).collect::<Vec<_>>().join(",")).collect()
}

fn server_with_model() -> Server {
    let server = Server::start(&[]);
    let model = json!({"intercept": {"estimate": 0}, "coefficients": [{"feature": "bad", "estimate": 1}]});
    server.post("/v1/models/m/versions", model).json(201);
    server
}

#[test]
fn every_format_gives_the_table_that_was_written() {
    let server = server_with_model();
    let expected = ["1200.5,café,2024-01-31,0", "0.1,café,1959-12-31,1", ",B,2024-02-29,0", "-75,B,,1"];
    let notes = ["a & b", &"0123456789".repeat(60), "", "last"];
    for name in SAMPLES {
        let wrapped = [gzip(&sample(name)), zipped(&[("README.md", b"# Loans"), (name, &sample(name))])];
        for file in wrapped.into_iter().chain([zstd::encode_all(&sample(name)[..], 1).unwrap(), sample(name)]) {
            assert_eq!(cells(&server, file, &["loan_amount", "grade", "opened", "bad"]), expected, "{name}");
        }
        // Before format 117, Stata has no text that long.
        if name != "114.dta" {
            assert_eq!(cells(&server, sample(name), &["note"]), notes, "{name}");
        }
    }
    for name in ["97.xls", "open.ods"] {
        assert_eq!(
            server.call("POST", "/v1/datasets", sample(name)).json(201)["notes"],
            json!(["read 1 hidden row too"])
        );
    }
}

#[test]
fn labels_are_levels_unless_the_codes_are_asked_for() {
    let server = server_with_model();
    for name in ["plain.sav", "bytecode.sav", "zlib.zsav", "114.dta", "118.dta"] {
        let upload = |query: &str| server.call("POST", &format!("/v1/datasets{query}"), sample(name)).json(201);
        let values = |query: &str| items(&upload(query)["columns"]).last().unwrap()["values"].clone();
        assert_eq!(values(""), json!(["repaid", "defaulted"]), "{name}");
        assert_eq!(values("?number=bad"), json!(["0", "1"]), "{name}");
        assert_eq!(values("?missing=0"), json!(["defaulted"]), "{name}");
    }
}

#[test]
fn sas_text_is_decoded_or_refused() {
    let server = server_with_model();
    let in_encoding = |code: u8, word: &[u8]| {
        let mut file = sample("plain.sas7bdat");
        file[70] = code;
        while let Some(at) = memchr::memmem::find(&file, "café".as_bytes()) {
            file[at..at + 5].copy_from_slice(&[word, b"   "].concat()[..5]);
        }
        file
    };
    // The bytes are those that Python's codecs give. 功 ends with a backslash.
    for (code, bytes, word) in [
        (126, &b"\xd7\xd4\xd3\xd0"[..], "自有"),
        (118, b"\xa6\xa8\xa5\x5c", "成功"),
        (138, b"\x8e\x9d\x89\xc6", "持家"),
        (141, b"\xc0\xda\xb0\xa1", "자가"),
        (51, b"\xba\xe9\xd2\xb9", "บ้าน"),
    ] {
        assert_eq!(cells(&server, in_encoding(code, bytes), &["grade"]), [word, word, "B", "B"]);
    }
    let mislabelled = in_encoding(20, b"\xd7\xd4\xd3\xd0");
    server.call("POST", "/v1/datasets", mislabelled.clone()).problem(422, "invalid_file", "encoding=gbk");
    let dataset = server.call("POST", "/v1/datasets?encoding=gbk", mislabelled).json(201);
    assert_eq!(dataset["columns"][1]["values"], json!(["自有", "B"]));
}

#[test]
fn an_xls_formula_without_its_result_is_refused() {
    assert!(read(&sample("formula.xls")).unwrap_err().detail.contains("row 3, column 1 has no result"));
}

#[test]
fn an_error_in_an_ods_is_missing_whichever_program_saved_it() {
    let cells = [
        r#"value-type="string"><p>ratio</p>"#,
        r#"value-type="float" value="0.5"><p>###</p>"#,
        r#"value-type="float" value="0" formula="=1/0"><p>#DIV/0!</p>"#,
        r#"value-type="float" value="0" formula="=A1+1"><p>#WERT!</p>"#,
        r#"office:value-type="string" calcext:value-type="error"><p>Fehler:502</p>"#,
        r#"value-type="float" value="2"><p>2</p>"#,
    ];
    let rows = cells.map(|cell| format!("<table-row><table-cell {cell}</table-cell></table-row>")).concat();
    let file = zipped(&[("content.xml", format!(r#"<table name="a">{rows}</table>"#).as_bytes()), ("styles.xml", b"")]);
    let column = &Server::start(&[]).call("POST", "/v1/datasets", file).json(201)["columns"][0];
    assert_eq!((&column["missing"], &column["values"]), (&json!(3), &json!(["0.5", "2"])));
}

#[test]
fn a_sheet_of_notes_is_not_a_second_table() {
    let beside_a_table = |rows: u32, columns: u16| {
        let mut workbook = Workbook::new();
        for (rows, columns) in [(rows, columns), (60, 5)] {
            let sheet = workbook.add_worksheet();
            sheet.write_row(0, 0, (0..columns).map(|column| format!("x{column}"))).unwrap();
            for row in 1..=rows {
                sheet.write_row(row, 0, 0..columns).unwrap();
            }
        }
        read(&workbook.save_to_buffer().unwrap())
    };
    assert_eq!(beside_a_table(5, 2).unwrap(), 60);
    for (rows, columns) in [(5, 4), (40, 2)] {
        assert!(beside_a_table(rows, columns).unwrap_err().detail.contains("sheet=NAME"));
    }
}

fn read(bytes: &[u8]) -> logitd::Result<u64> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let allowance = Allowance { bytes: 16 << 20, memory: Budget::new(64 << 20), ..Allowance::default() };
    let summary = logitd::ingest(&file, &tempfile::tempfile().unwrap(), &ReadOptions::default(), &allowance)?;
    Ok(summary.rows)
}

#[test]
fn a_damaged_file_is_read_whole_or_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    let is_refusal = |code| matches!(code, Code::InvalidFile | Code::TooLarge);
    for name in SAMPLES {
        let whole = sample(name);
        for _ in 0..40 {
            // A much shorter start is too little to tell the format from.
            let length = random.usize(64..whole.len());
            let outcome = read(&whole[..length]);
            assert!(
                outcome.as_ref().map_or_else(|it| is_refusal(it.code), |rows| *rows == 4),
                "{name} cut at {length}"
            );
        }
        for _ in 0..150 {
            let mut changed = whole.clone();
            let at = random.usize(..whole.len());
            changed[at] = [0, 0x7f, 0xff, random.u8(..)][random.usize(..4)];
            if let Err(error) = read(&changed) {
                assert!(is_refusal(error.code), "{name} changed at {at}: {error}");
            }
        }
    }
}

#[test]
fn a_small_file_that_stands_for_a_huge_one_is_too_large() {
    let cell = r#"<table-cell value-type="float" value="1" number-columns-repeated="9000"/>"#;
    let content = format!(r#"<table name="a"><table-row number-rows-repeated="1000000">{cell}</table-row></table>"#);
    let repeated = zipped(&[("mimetype", b""), ("content.xml", content.as_bytes())]);
    let rows = format!("a,b\n{}", "1000000,2000000\n".repeat(1_100_000));
    let nested = gzip(&gzip(&gzip(&gzip(b"a,b\n1,2\n"))));
    for file in [repeated, zstd::encode_all(rows.as_bytes(), 1).unwrap(), zipped(&[("a.csv", rows.as_bytes())]), nested]
    {
        assert_eq!(read(&file).unwrap_err().code, Code::TooLarge);
    }
}

#[test]
fn an_encrypted_workbook_is_named() {
    let mut container = cfb::CompoundFile::create(std::io::Cursor::new(Vec::new())).unwrap();
    container.create_stream("EncryptedPackage").unwrap().write_all(&[7; 100]).unwrap();
    assert!(read(container.into_inner().get_ref()).unwrap_err().detail.contains("without a password"));
}

/// Rows 3 to 6 have an `amount` of 1 to 4 in column B, and `bad` in column C. Column A is for the test to fill.
fn xlsx(fill: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(1, 0, ["first", "amount", "bad"]).unwrap();
    sheet.write_column(2, 1, [1, 2, 3, 4]).unwrap().write_column(2, 2, [0, 1, 0, 1]).unwrap();
    fill(sheet);
    workbook.save_to_buffer().unwrap()
}

#[test]
fn a_merged_value_holds_for_its_rows_and_group_labels_are_a_title() {
    let server = server_with_model();
    let file = xlsx(|sheet| {
        sheet.merge_range(0, 0, 0, 1, "Applicant", &Format::new()).unwrap().write(0, 2, "Outcome").unwrap();
        sheet.merge_range(2, 0, 4, 0, "north", &Format::new()).unwrap().set_row_hidden(3).unwrap();
    });
    assert_eq!(cells(&server, file.clone(), &["first", "amount"]), ["north,1", "north,2", "north,3", ",4"]);
    let notes = json!(["skipped 1 line above the header", "read 1 hidden row too"]);
    assert_eq!(server.call("POST", "/v1/datasets", file).json(201)["notes"], notes);
}

#[test]
fn stand_in_zeros_are_refused_and_true_results_are_read() {
    let server = server_with_model();
    let with_results = |results: [&str; 4]| {
        xlsx(|sheet| {
            for (row, result) in (2..).zip(results) {
                sheet.write(row, 0, Formula::new(format!("=B{}-1", row + 1)).set_result(result)).unwrap();
            }
            // The stand-in of a row of sums does no harm.
            sheet.write(7, 0, "Total").unwrap().write(7, 1, Formula::new("=SUM(B3:B6)")).unwrap();
        })
    };
    assert_eq!(cells(&server, with_results(["0", "1", "2", "3"]), &["first"]), ["0", "1", "2", "3"]);
    server.call("POST", "/v1/datasets", with_results(["0"; 4])).problem(422, "invalid_file", "row 3, column 1");
}
