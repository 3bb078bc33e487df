//! What the stacks in Rust share. Each is a program in the folder bin.

pub mod checksum;

use std::{env, error::Error, io, net::ToSocketAddrs};

use tokio::{
    net::{TcpListener, TcpSocket},
    runtime,
};

pub const MAX_REQUEST_BYTES: usize = 32 << 20;

/// The kernel lowers this to its own limit, which is what a listener in Go gets.
const BACKLOG: u32 = 65_535;

pub type Fault = Box<dyn Error + Send + Sync>;

/// Listens on RPCLAB_LISTEN, and serves with a worker for each of RPCLAB_CORES.
pub fn run<F>(serve: fn(TcpListener) -> F) -> Result<(), Fault>
where
    F: Future<Output = Result<(), Fault>> + Send + 'static,
{
    let address = env::var("RPCLAB_LISTEN").map_err(|err| format!("RPCLAB_LISTEN: {err}"))?;
    let mut runtime = runtime::Builder::new_multi_thread();
    if let Ok(cores) = env::var("RPCLAB_CORES") {
        runtime.worker_threads(cores.parse()?);
    }
    runtime.enable_all().build()?.block_on(async {
        let listener = listen(&address).map_err(|err| format!("binding {address}: {err}"))?;
        println!("listening on {}", listener.local_addr()?);
        // On a worker, as the thread that blocks on this future is one more than there are cores.
        tokio::spawn(serve(listener)).await?
    })
}

fn listen(address: &str) -> io::Result<TcpListener> {
    let address = address
        .to_socket_addrs()?
        .next()
        .ok_or(io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        TcpSocket::new_v6()?
    };
    // On Windows it would let two servers have one address.
    socket.set_reuseaddr(cfg!(unix))?;
    #[cfg(target_os = "linux")]
    socket.set_reuseport(env::var("RPCLAB_SET_PROCESSES").is_ok_and(|count| count != "1"))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
