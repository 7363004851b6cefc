//! For the tests of `run`: a provider in the place of aminueza/minio. It has our types, and one that we lack.

use std::sync::Arc;

use steadyiam_minio::{Client, MinioProvider};
use steadyiam_plugin::{DataSource, Instance, Provider, Resource, Stop, async_trait, serve};
use steadyiam_terraform::{Apply, Block, Declaration, Diagnostic, Field, Object, Refresh, Result};

const ID: Field<String> = Field::new("id");

struct Other(MinioProvider);
struct Lifecycle;

#[async_trait]
impl Provider for Other {
    type Client = Client;

    fn schema(&self) -> Block {
        self.0.schema()
    }

    fn resources(&self) -> Vec<Box<dyn Resource<Client>>> {
        self.0
            .resources()
            .into_iter()
            .chain([Box::new(Lifecycle) as _])
            .filter(|one| !one.declaration().name.ends_with("exclusive"))
            .collect()
    }

    fn data_sources(&self) -> Vec<Box<dyn DataSource<Client>>> {
        self.0.data_sources()
    }

    async fn configure(&self, config: &Object, stop: Stop, warnings: &mut Vec<Diagnostic>) -> Result<Client> {
        self.0.configure(config, stop, warnings).await
    }
}

#[async_trait]
impl Resource<Client> for Lifecycle {
    fn declaration(&self) -> Declaration {
        Declaration::new("minio_ilm_policy", "", vec![ID.computed(""), Field::<String>::new("bucket").required("")])
    }

    async fn create(&self, _: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, "made by the other provider");
        Ok(())
    }

    async fn read(&self, _: &Client, _: &mut Refresh) -> Result<Option<Object>> {
        Ok(Some(Object::default()))
    }

    async fn update(&self, _: &Client, _: &mut Apply) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, _: &Client, _: &mut Apply) -> Result<()> {
        Ok(())
    }

    fn parse_import_id(&self, _: &str) -> Option<Object> {
        None
    }
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    serve::as_plugin(Arc::new(Instance::new(Other(MinioProvider::new(std::env::vars(), Default::default()))))).await
}
