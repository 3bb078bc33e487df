//! Serves rpclab.Stack with tonic.

mod checksum;
mod service;

mod pb {
    tonic::include_proto!("rpclab");

    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
}

use std::{env, error::Error};

use tokio::{net::TcpListener, runtime};
use tonic::transport::{Server, server::TcpIncoming};
use tonic_reflection::server::Builder as Reflection;

use pb::stack_server::StackServer;

const MAX_REQUEST_BYTES: usize = 32 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    let address = env::var("RPCLAB_LISTEN").map_err(|err| format!("RPCLAB_LISTEN: {err}"))?;
    let mut runtime = runtime::Builder::new_multi_thread();
    if let Ok(cores) = env::var("RPCLAB_CORES") {
        runtime.worker_threads(cores.parse()?);
    }
    runtime.enable_all().build()?.block_on(serve(&address))
}

async fn serve(address: &str) -> Result<(), Box<dyn Error>> {
    let reflection =
        || Reflection::configure().register_encoded_file_descriptor_set(pb::DESCRIPTORS);
    let router = Server::builder()
        .add_service(
            StackServer::new(service::Service).max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);

    let listener = TcpListener::bind(address)
        .await
        .map_err(|err| format!("binding {address}: {err}"))?;
    println!("listening on {}", listener.local_addr()?);
    // tonic sets TCP_NODELAY by default, but not on a listener that it is given.
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    // On a worker, as the thread that blocks on this future is one more than there are cores.
    Ok(tokio::spawn(router.serve_with_incoming(incoming)).await??)
}
