//! The model `demo`, fitted to a synthetic loan book.

use std::io::Write;

use sha2::{Digest, Sha256};

use crate::base::{Control, Result};
use crate::service::Service;
use crate::solver::Solver;
use crate::store::{Action, Adding, Upload};
use crate::table::{Allowance, InputFile, ReadOptions, Table};
use crate::train::{FitOptions, Validation, fit};

const NAME: &str = "demo";
const LOANS: &[u8] = include_bytes!("../../examples/loans.csv");

/// The server is not yet listening, so the work is done on this thread.
pub async fn install(service: &'static Service) -> Result<()> {
    if service.registry.snapshot().models.contains_key(NAME) {
        return Ok(());
    }
    let mut csv = service.store.scratch_file()?;
    csv.write_all(LOANS)?;
    let draft = service.read_dataset(&InputFile::whole(csv), &ReadOptions::default(), &Allowance::default())?;
    let upload = Upload { name: Some(NAME.into()), sha256: hex::encode(Sha256::digest(LOANS)), ..Upload::default() };
    let dataset = service.add_dataset(upload, draft).await?;
    let file = service.store.dataset_file(&dataset.id).await?;
    let options = FitOptions {
        dataset: dataset.id,
        dataset_name: Some(NAME.into()),
        target: "default".into(),
        solver: Some(Solver::Gd),
        validation: Some(Validation { folds: Some(5), ..Validation::default() }),
        ..FitOptions::default()
    };
    let model = fit(&Table::map(&file)?, None, &options, service.admission.memory(), &Control::default())?;
    service.store.add_version(NAME, &model, Adding::new(Action::Fit)).await?;
    service.registry.refresh().await
}
