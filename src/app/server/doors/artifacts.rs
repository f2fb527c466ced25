//! An artifact's raw bytes over HTTP: streaming, ranges and conditions.

use std::ops::Range;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::IntoResponse;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::{FutureExt, StreamExt};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::endpoint::Responding;
use super::http::{header_text, json_response};
use super::report::Report;
use super::visit::Visit;
use super::{Failure, body, input};
use crate::base::json::Object;
use crate::records::workspace::{Artifact, DownloadArtifact, UploadArtifact};
use crate::storage::objects::UNQUEUED_BYTES;
use crate::{Error, RawJson, Result};

/// A path on this host means nothing to a client elsewhere, and is none of its business.
pub(super) fn for_client(artifact: &mut Artifact, visit: &Visit) {
    artifact.path.take_if(|_| !visit.local);
}

fn tag(artifact: &Artifact) -> String {
    format!("\"{}\"", artifact.version)
}

pub(super) fn upload(visit: Visit, arguments: &Object<'_>, request: Request) -> Result<Responding> {
    let (parts, body) = request.into_parts();
    let mut upload: UploadArtifact = input::decode(arguments)?;
    upload.size = header_text(&parts, "Content-Length")?.and_then(|length| length.parse().ok());
    upload.must_exist = header_text(&parts, "If-Match")? == Some("*");
    check_is_raw(&parts)?;
    for name in ["Repr-Digest", "Content-Digest"] {
        let Some(digest) = digest(&parts, name)? else { continue };
        if upload
            .sha256
            .replace(digest.clone())
            .is_some_and(|other| !other.eq_ignore_ascii_case(&digest))
        {
            return Err(Error::invalid(name, "differs from another checksum of the request"));
        }
    }
    Ok(async move {
        let mut incoming = body::Incoming::new(&parts.headers, body, &visit);
        let outcome = match incoming.expect(UNQUEUED_BYTES).await {
            Ok(()) => visit.keep.upload_artifact(&visit.caller, upload, incoming.chunks()).await,
            Err(refusal) => Err(refusal),
        };
        let mut artifact = incoming.settle(outcome)?;
        for_client(&mut artifact, &visit);
        Ok(([(header::ETAG, tag(&artifact))], json_response(RawJson::encode(&artifact)))
            .into_response())
    }
    .boxed())
}

/// Refuses a body that holds more, or something else, than the artifact's own bytes.
fn check_is_raw(request: &Parts) -> Result<()> {
    let lower = |name| header_text(request, name).map(|text| text.map(str::to_ascii_lowercase));
    if lower("Content-Type")?.is_some_and(|kind| kind.starts_with("multipart/form-data")) {
        return Err(Error::invalid(
            "Content-Type",
            "is a form; send the file itself, as with curl -T",
        ));
    }
    if lower("Content-Encoding")?.is_some_and(|coding| coding != "identity") {
        return Err(Error::invalid(
            "Content-Encoding",
            "is not supported; omit it to store the bytes as they are",
        ));
    }
    if request.headers.contains_key(header::CONTENT_RANGE) {
        return Err(Error::invalid("Content-Range", "is not supported; send the whole artifact"));
    }
    Ok(())
}

/// The SHA-256 in one of RFC 9530's headers, in hex.
fn digest(request: &Parts, name: &str) -> Result<Option<String>> {
    let mut digests = header_text(request, name)?.unwrap_or_default().split(',');
    let read = |encoded: &str| {
        let bytes = BASE64_STANDARD.decode(encoded.trim_matches(':'));
        let bytes = bytes.map_err(|_| Error::invalid(name, "must hold base64 between colons"))?;
        Ok(hex::encode(&bytes))
    };
    digests.find_map(|digest| digest.trim().strip_prefix("sha-256=")).map(read).transpose()
}

pub(super) fn download(
    visit: Visit,
    arguments: &Object<'_>,
    request: Request,
) -> Result<Responding> {
    let (parts, _) = request.into_parts();
    let download: DownloadArtifact = input::decode(arguments)?;
    Ok(async move {
        let found = visit.keep.download_artifact(&visit.caller, download).await?;
        let (artifact, size) = (&found.artifact, found.artifact.size);
        let known = header_text(&parts, "If-None-Match")?.unwrap_or_default();
        if known
            .split(',')
            .any(|known| ["*", &tag(artifact)].contains(&known.trim().trim_start_matches("W/")))
        {
            return Ok((StatusCode::NOT_MODIFIED, [(header::ETAG, tag(artifact))]).into_response());
        }
        let (status, range) = match wanted(&parts, artifact)? {
            None => (StatusCode::OK, 0..size),
            Some(range) if !range.is_empty() => (StatusCode::PARTIAL_CONTENT, range),
            Some(_) => {
                let error = Error::invalid(
                    "Range",
                    format!("is outside the artifact, which has {size} bytes"),
                );
                let extent = [(header::CONTENT_RANGE, format!("bytes */{size}"))];
                return Ok((StatusCode::RANGE_NOT_SATISFIABLE, extent, Failure::from(error))
                    .into_response());
            }
        };
        let body = match parts.method {
            Method::HEAD => Body::empty(),
            _ => {
                // The request is in flight for as long as its bytes are.
                let report = parts.extensions.get::<Arc<Report>>().cloned();
                Body::from_stream(found.bytes(range.clone()).await?.inspect(move |_| {
                    let _ = &report;
                }))
            }
        };
        let mut response = (status, labels(artifact), body).into_response();
        response.headers_mut().insert(header::CONTENT_LENGTH, (range.end - range.start).into());
        if status == StatusCode::PARTIAL_CONTENT
            && let Ok(extent) =
                HeaderValue::try_from(format!("bytes {}-{}/{size}", range.start, range.end - 1))
        {
            response.headers_mut().insert(header::CONTENT_RANGE, extent);
        }
        Ok(response)
    }
    .boxed())
}

/// Whatever an artifact holds, a browser saves it and never runs it.
fn labels(artifact: &Artifact) -> [(&'static str, String); 8] {
    let file = artifact.name.rsplit('/').next().unwrap_or_default();
    const RESERVED: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    let digest = hex::decode(&artifact.sha256).unwrap_or_default();
    [
        ("content-type", "application/octet-stream".into()),
        (
            "content-disposition",
            format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(file, RESERVED)),
        ),
        ("x-content-type-options", "nosniff".into()),
        ("content-security-policy", "sandbox; default-src 'none'".into()),
        ("cache-control", "private, no-cache".into()),
        ("accept-ranges", "bytes".into()),
        ("etag", tag(artifact)),
        ("repr-digest", format!("sha-256=:{}:", BASE64_STANDARD.encode(digest))),
    ]
}

/// The one range that a request asks for; an empty one if the artifact has none of it. As HTTP
/// allows, several ranges and a malformed one get the whole.
fn wanted(request: &Parts, artifact: &Artifact) -> Result<Option<Range<u64>>> {
    if header_text(request, "If-Range")?.is_some_and(|known| known != tag(artifact)) {
        return Ok(None);
    }
    let size = artifact.size;
    let number = |digits: &str| {
        let valid = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        valid.then(|| digits.parse().unwrap_or(u64::MAX))
    };
    let read = |text: &str| match text.strip_prefix("bytes=")?.trim().split_once('-')? {
        ("", length) => Some(size.saturating_sub(number(length)?)..size),
        (first, "") => Some(number(first)?..size),
        (first, last) => {
            let (first, last) = (number(first)?, number(last)?);
            (first <= last).then(|| first..last.saturating_add(1).min(size))
        }
    };
    Ok(header_text(request, "Range")?.and_then(read))
}
