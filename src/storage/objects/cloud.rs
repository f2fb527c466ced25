//! S3, GCS and Azure, each set up from its usual variables.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use object_store::multipart::MultipartStore;
use object_store::prefix::PrefixStore;
use object_store::signer::{Method, Signer};
use object_store::{ClientConfigKey, ObjectStore, RetryConfig};
use url::Url;

use super::{Cloud, FIELD, Path};
use crate::{Error, Result};

type Opened = (Arc<dyn ObjectStore>, Cloud);

const URL_LIFE: Duration = Duration::from_secs(15 * 60);

/// A download may take as long as it keeps moving.
const TIMEOUTS: [(ClientConfigKey, &str); 3] = [
    (ClientConfigKey::ConnectTimeout, "3s"),
    (ClientConfigKey::ReadTimeout, "30s"),
    (ClientConfigKey::Timeout, "24h"),
];

/// The default of three minutes is longer than a caller waits, and than a pod's grace period.
fn retries() -> RetryConfig {
    RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(10), ..RetryConfig::default() }
}

/// The three builders have the same methods and no trait in common.
macro_rules! build {
    ($builder:ty, $key:ty, $url:expr, $options:expr, $endpoints:expr) => {{
        type Key = $key;
        let mut builder = <$builder>::from_env().with_url($url.as_str()).with_retry(retries());
        for (key, value) in TIMEOUTS {
            builder = builder.with_config(Key::Client(key), value);
        }
        for (name, value) in $options {
            let key: Key = name.to_ascii_lowercase().parse().map_err(|_| unknown(name))?;
            builder = builder.with_config(key, value);
        }
        // Whoever names an `http://` endpoint means it.
        let mut endpoints = $endpoints.iter().filter_map(|key| builder.get_config_value(key));
        if endpoints.any(|endpoint| endpoint.starts_with("http://")) {
            builder = builder.with_config(Key::Client(ClientConfigKey::AllowHttp), "true");
        }
        builder
            .build()
            .map_err(|error| Error::invalid(FIELD, format!("cannot be used: {error}")))?
    }};
}

/// `None` if the URL is of no cloud that this build has.
pub(super) fn open(url: &Url, options: &[(String, String)]) -> Result<Option<Opened>> {
    let prefix = Path::from_url_path(url.path())
        .map_err(|_| Error::invalid(FIELD, "has a prefix with an empty or unusable part"))?;
    Ok(Some(match url.scheme() {
        #[cfg(feature = "s3")]
        "s3" => {
            use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
            let endpoints = [AmazonS3ConfigKey::Endpoint, AmazonS3ConfigKey::S3Endpoint];
            within(
                true,
                build!(AmazonS3Builder, AmazonS3ConfigKey, url, options, endpoints),
                prefix,
            )
        }
        #[cfg(feature = "gcs")]
        "gs" => {
            use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
            let endpoints = [GoogleConfigKey::BaseUrl];
            within(
                true,
                build!(GoogleCloudStorageBuilder, GoogleConfigKey, url, options, endpoints),
                prefix,
            )
        }
        #[cfg(feature = "azure")]
        "az" => {
            use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
            let endpoints = [AzureConfigKey::Endpoint];
            within(
                false,
                build!(MicrosoftAzureBuilder, AzureConfigKey, url, options, endpoints),
                prefix,
            )
        }
        _ => return Ok(None),
    }))
}

fn unknown(name: &str) -> Error {
    Error::invalid(
        FIELD,
        format!("names a store that has no option {}", crate::base::error::excerpt(name)),
    )
}

fn within<T>(labels_parts: bool, store: T, prefix: Path) -> Opened
where
    T: ObjectStore + MultipartStore + Signer,
{
    let store = Arc::new(PrefixStore::new(store, prefix));
    let signer = store.clone();
    let sign = move |path: Path| {
        let signer = signer.clone();
        async move { signer.signed_url(Method::GET, &path, URL_LIFE).await }.boxed()
    };
    (store.clone(), Cloud { parts: store, sign: Box::new(sign), labels_parts })
}
