package rpclab.server;

import io.grpc.Server;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.ProtoReflectionServiceV1;
import java.io.IOException;
import java.net.InetSocketAddress;

/** Serves rpclab.Stack with grpc-java on Netty. */
public final class Main {
  private static final int MAX_REQUEST_BYTES = 32 << 20;

  private Main() {}

  /** Serves on RPCLAB_LISTEN, with the runtime's figures on RPCLAB_DEBUG if that is set. */
  public static void main(String[] args) throws IOException, InterruptedException {
    String listen = System.getenv("RPCLAB_LISTEN");
    if (listen == null) {
      throw new IllegalArgumentException("RPCLAB_LISTEN is not set");
    }
    Server server =
        NettyServerBuilder.forAddress(address(listen))
            .maxInboundMessageSize(MAX_REQUEST_BYTES)
            .addService(new Service(!"false".equals(System.getenv("RPCLAB_SET_ON_READY"))))
            .addService(ProtoReflectionServiceV1.newInstance())
            .build()
            .start();
    String debug = System.getenv("RPCLAB_DEBUG");
    if (debug != null && !debug.isEmpty()) {
      Metrics.serve(address(debug));
    }
    String host = listen.substring(0, listen.lastIndexOf(':'));
    System.out.println("listening on " + host + ":" + server.getPort());
    server.awaitTermination();
  }

  private static InetSocketAddress address(String text) {
    int colon = text.lastIndexOf(':');
    int port = Integer.parseInt(text.substring(colon + 1));
    return colon == 0
        ? new InetSocketAddress(port)
        : new InetSocketAddress(text.substring(0, colon), port);
  }
}
