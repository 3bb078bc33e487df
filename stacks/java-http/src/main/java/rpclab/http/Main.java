package rpclab.http;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.HttpProcessors;
import org.apache.hc.core5.http.impl.io.DefaultBHttpServerConnection;
import org.apache.hc.core5.http.impl.io.HttpService;
import org.apache.hc.core5.http.io.support.BasicHttpServerExpectationDecorator;
import org.apache.hc.core5.http.io.support.BasicHttpServerRequestHandler;
import org.apache.hc.core5.http.protocol.HttpCoreContext;

/**
 * Serves HTTP/1.1 on HttpCore's blocking connections, each of which keeps a thread for as long as
 * it is open. HttpCore's own HttpServer does the same, but cannot be given virtual threads.
 */
public final class Main {
  /** The kernel lowers this to its own limit, which is what a listener in Go gets. */
  private static final int BACKLOG = 65_535;

  /** How long to wait after a failure to accept, as for want of files. */
  private static final long ACCEPT_PAUSE_MS = 50;

  /** A connection has three buffers. At HttpCore's 32 KiB each, they would outweigh its thread. */
  private static final Http1Config HTTP = Http1Config.custom().setBufferSize(8 << 10).build();

  private Main() {}

  /** Serves on RPCLAB_LISTEN. */
  public static void main(String[] args)
      throws IOException, InterruptedException, ReflectiveOperationException {
    String address = System.getenv("RPCLAB_LISTEN");
    if (address == null) {
      throw new IllegalArgumentException("RPCLAB_LISTEN is not set");
    }
    Executor threads = threads(System.getenv("RPCLAB_SET_THREADS"));
    HttpService service =
        new HttpService(
            HttpProcessors.server(),
            new BasicHttpServerExpectationDecorator(new BasicHttpServerRequestHandler(new Calls())));
    try (ServerSocket listener = listen(address)) {
      System.out.println("listening on " + address);
      while (true) {
        try {
          Socket socket = listener.accept();
          threads.execute(() -> serve(socket, service));
        } catch (IOException failed) {
          Thread.sleep(ACCEPT_PAUSE_MS);
        } catch (OutOfMemoryError noThread) {
          // The other threads would keep alive a server that no longer listens.
          System.err.println(noThread);
          System.exit(1);
        }
      }
    }
  }

  /** Returns what starts a new thread for each task. */
  private static Executor threads(String kind) throws ReflectiveOperationException {
    if ("virtual".equals(kind)) {
      // By reflection, so that Java 17 can compile this.
      return (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }
    return task -> new Thread(task).start();
  }

  private static ServerSocket listen(String address) throws IOException {
    int colon = address.lastIndexOf(':');
    String host = address.substring(0, colon);
    int port = Integer.parseInt(address.substring(colon + 1));
    ServerSocket listener = new ServerSocket();
    if (!"1".equals(System.getenv().getOrDefault("RPCLAB_SET_PROCESSES", "1"))) {
      listener.setOption(StandardSocketOptions.SO_REUSEPORT, true);
    }
    listener.bind(
        host.isEmpty() ? new InetSocketAddress(port) : new InetSocketAddress(host, port), BACKLOG);
    return listener;
  }

  private static void serve(Socket socket, HttpService service) {
    try (socket;
        var connection = new DefaultBHttpServerConnection("http", HTTP)) {
      socket.setTcpNoDelay(true);
      connection.bind(socket);
      while (connection.isOpen()) {
        service.handleRequest(connection, HttpCoreContext.create());
      }
    } catch (IOException | HttpException ended) {
      // The client has gone, or does not speak HTTP.
    }
  }
}
