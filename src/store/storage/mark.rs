//! The file that says which database a storage belongs to. Without it the storage is down: a volume that is not mounted
//! looks like an empty folder, which would take every write and find nothing to read or delete.

use object_store::PutMode;

use super::{Storage, errors, in_time};
use crate::base::{Error, Result, fail};

const MARK: &str = "logitd-storage";

/// What is known of a storage before it is claimed.
#[derive(Clone, Copy)]
pub enum Expected {
    /// The database has put nothing there that it needs.
    Anything,
    /// The database has files somewhere.
    Files,
    /// It has, and they were at this address.
    FilesHere,
}

impl Storage {
    /// Ties the storage to one database, so that a wrong address is found before it can do harm.
    pub async fn claim(&self, database: &str, expected: Expected) -> Result<()> {
        let mut owner = self.read_mark().await?;
        if owner.is_none() {
            let remedy = format!("To start without them, put a file named {MARK} there that holds {database}");
            match expected {
                Expected::Anything => self.write_mark(database).await?,
                Expected::Files => fail!(
                    Conflict,
                    "the database lists datasets or a decision log, and this storage is not where they were kept; \
                     correct --storage-url or copy the files over. {remedy}"
                ),
                Expected::FilesHere => {
                    fail!(Unavailable, "the storage has lost its mark; mount it again, or restore its files. {remedy}")
                }
            }
            owner = self.read_mark().await?;
        }
        if owner.as_deref() != Some(database) {
            fail!(
                Conflict,
                "the dataset storage belongs to another database; correct --database-url, --data-dir or --storage-url"
            );
        }
        self.owner.get_or_init(|| database.to_owned());
        Ok(())
    }

    pub async fn check_mark(&self) -> Result<()> {
        if self.read_mark().await?.as_ref() != self.owner.get() {
            fail!(Unavailable, "the storage has lost its mark, the file {MARK}; mount it again, or restore its files");
        }
        Ok(())
    }

    /// The check before a write keeps customers' data out of the wrong place. The one after says that it counts.
    pub async fn while_marked(&self, write: impl Future<Output = Result<()>>) -> Result<()> {
        self.check_mark().await?;
        write.await?;
        self.check_mark().await
    }

    async fn read_mark(&self) -> Result<Option<String>> {
        Ok(self.read(MARK).await?.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned()))
    }

    /// Leaves a mark that is already there, even one that another process is putting at this moment.
    async fn write_mark(&self, database: &str) -> Result<()> {
        let path = MARK.into();
        match in_time(0, self.objects.put_opts(&path, database.to_owned().into(), PutMode::Create.into())).await? {
            Ok(_) | Err(object_store::Error::AlreadyExists { .. }) => Ok(()),
            // For a vendor that has no conditional put, the operator sets AWS_CONDITIONAL_PUT=disabled.
            Err(object_store::Error::NotImplemented { .. }) => self.put(MARK, database.into()).await,
            Err(error) if errors::status(&error) == Some(501) => Err(Error::internal(
                "the S3 storage has no conditional put; set AWS_CONDITIONAL_PUT=disabled to do without it",
            )),
            Err(error) => Err(self.failure(&error)),
        }
    }
}
