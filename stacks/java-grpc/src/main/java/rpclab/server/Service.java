package rpclab.server;

import io.grpc.Status;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import rpclab.StackGrpc;
import rpclab.StackOuterClass.EchoMessage;
import rpclab.StackOuterClass.Record;
import rpclab.StackOuterClass.RecordReply;

/** The methods of rpclab.Stack. */
final class Service extends StackGrpc.StackImplBase {
  private static final int SERVER_STREAM_LENGTH = 10;

  /** Whether a stream sends only while it is ready. Otherwise grpc-java buffers without bound. */
  private final boolean heedsFlowControl;

  Service(boolean heedsFlowControl) {
    this.heedsFlowControl = heedsFlowControl;
  }

  private boolean maySend(ServerCallStreamObserver<RecordReply> call) {
    return !heedsFlowControl || call.isReady();
  }

  private static RecordReply reply(Record record, int checksum) {
    return RecordReply.newBuilder().setRecord(record).setChecksum(checksum).build();
  }

  private static RecordReply answer(Record record) {
    return reply(record, Checksum.read(record));
  }

  @Override
  public void echo(EchoMessage request, StreamObserver<EchoMessage> replies) {
    replies.onNext(EchoMessage.newBuilder().setMessage(request.getMessage()).build());
    replies.onCompleted();
  }

  @Override
  public void record(Record record, StreamObserver<RecordReply> replies) {
    replies.onNext(answer(record));
    replies.onCompleted();
  }

  @Override
  public void serverStream(Record record, StreamObserver<RecordReply> replies) {
    ServerCallStreamObserver<RecordReply> call = ignoreCancellation(replies);
    Runnable sender =
        new Runnable() {
          private int sent;

          @Override
          public void run() {
            while (sent < SERVER_STREAM_LENGTH && maySend(call)) {
              call.onNext(answer(record));
              sent++;
              if (sent == SERVER_STREAM_LENGTH) {
                call.onCompleted();
              }
            }
          }
        };
    call.setOnReadyHandler(sender);
    sender.run();
  }

  @Override
  public StreamObserver<Record> clientStream(StreamObserver<RecordReply> replies) {
    return new Records() {
      private Record last;
      private int total;

      @Override
      public void onNext(Record record) {
        last = record;
        total += Checksum.read(record);
      }

      @Override
      public void onCompleted() {
        if (last == null) {
          replies.onError(
              Status.INVALID_ARGUMENT.withDescription("the stream carried no record").asException());
          return;
        }
        replies.onNext(reply(last, total));
        replies.onCompleted();
      }
    };
  }

  @Override
  public StreamObserver<Record> bidiStream(StreamObserver<RecordReply> replies) {
    // Each record gets a response, so to send no more is to read no more.
    ServerCallStreamObserver<RecordReply> call = ignoreCancellation(replies);
    call.disableAutoRequest();
    var records =
        new Records() {
          private boolean requested;

          void requestIfReady() {
            if (!requested && maySend(call)) {
              requested = true;
              call.request(1);
            }
          }

          @Override
          public void onNext(Record record) {
            requested = false;
            call.onNext(answer(record));
            requestIfReady();
          }

          @Override
          public void onCompleted() {
            call.onCompleted();
          }
        };
    call.setOnReadyHandler(records::requestIfReady);
    records.requestIfReady();
    return records;
  }

  /** Without a handler, a reply to a cancelled stream throws, and the server logs a stack trace. */
  private static <T> ServerCallStreamObserver<T> ignoreCancellation(StreamObserver<T> replies) {
    ServerCallStreamObserver<T> call = (ServerCallStreamObserver<T>) replies;
    call.setOnCancelHandler(() -> {});
    return call;
  }

  private abstract static class Records implements StreamObserver<Record> {
    @Override
    public void onError(Throwable cause) {
      // The call is over, and nobody is left to answer.
    }
  }
}
