//! Serves the echo and record calls as JSON over HTTP/1.1, with axum on hyper.

mod messages;

use std::time::Duration;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, rejection::JsonRejection},
    http::StatusCode,
    routing::post,
};
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use stacks::{Fault, MAX_REQUEST_BYTES};
use tokio::{net::TcpListener, time};

use messages::{EchoMessage, Record, RecordReply};

/// How long to wait after a failure to accept, as for want of files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

type Request<T> = Result<Json<T>, JsonRejection>;
type Refusal = (StatusCode, String);

fn main() -> Result<(), Fault> {
    stacks::run(serve)
}

/// Stands in for axum::serve. With the features that tonic switches on, that would also speak
/// HTTP/2, and keep room for its state in every connection.
async fn serve(listener: TcpListener) -> Result<(), Fault> {
    let router: Router = Router::new()
        .route("/echo", post(echo))
        .route("/record", post(record))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .with_state(()); // builds the routes now, and not for each request
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let _ = stream.set_nodelay(true); // fails only if the client has gone
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn echo(request: Request<EchoMessage>) -> Result<Json<EchoMessage>, Refusal> {
    request.map_err(refuse)
}

async fn record(request: Request<Record>) -> Result<Json<RecordReply>, Refusal> {
    let Json(record) = request.map_err(refuse)?;
    let checksum = record.read();
    Ok(Json(RecordReply { record, checksum }))
}

/// Answers JSON of the wrong shape with 400, as the other stacks do, and not with axum's 422.
fn refuse(rejection: JsonRejection) -> Refusal {
    let status = match rejection {
        JsonRejection::JsonDataError(_) => StatusCode::BAD_REQUEST,
        _ => rejection.status(),
    };
    (status, rejection.body_text())
}
