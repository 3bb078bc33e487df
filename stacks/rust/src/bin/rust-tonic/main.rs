//! Serves rpclab.Stack with tonic.

mod service;

mod pb {
    tonic::include_proto!("rpclab");

    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
}

use stacks::{Fault, MAX_REQUEST_BYTES};
use tokio::net::TcpListener;
use tonic::transport::{Server, server::TcpIncoming};
use tonic_reflection::server::Builder as Reflection;

use pb::stack_server::StackServer;

fn main() -> Result<(), Fault> {
    stacks::run(serve)
}

async fn serve(listener: TcpListener) -> Result<(), Fault> {
    let reflection =
        || Reflection::configure().register_encoded_file_descriptor_set(pb::DESCRIPTORS);
    let router = Server::builder()
        .add_service(
            StackServer::new(service::Service).max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);

    // tonic sets TCP_NODELAY by default, but not on a listener that it is given.
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    Ok(router.serve_with_incoming(incoming).await?)
}
