package rpclab.http;

import com.fasterxml.jackson.annotation.JsonInclude.Include;
import java.io.IOException;
import java.util.function.Function;
import org.apache.hc.core5.http.ContentType;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.HttpRequest;
import org.apache.hc.core5.http.HttpRequestMapper;
import org.apache.hc.core5.http.HttpStatus;
import org.apache.hc.core5.http.MethodNotSupportedException;
import org.apache.hc.core5.http.ProtocolException;
import org.apache.hc.core5.http.io.HttpRequestHandler;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.protocol.HttpContext;
import rpclab.http.Messages.EchoMessage;
import rpclab.http.Messages.Order;
import rpclab.http.Messages.RecordReply;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** Answers the echo and record calls, each at the path of its name. */
final class Calls implements HttpRequestMapper<HttpRequestHandler> {
  private static final int MAX_REQUEST_BYTES = 32 << 20;

  private static final StreamReadConstraints LIMITS =
      StreamReadConstraints.builder().maxDocumentLength(MAX_REQUEST_BYTES).build();

  private final JsonMapper json =
      JsonMapper.builder(JsonFactory.builder().streamReadConstraints(LIMITS).build())
          .disable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
          .changeDefaultPropertyInclusion(usual -> usual.withValueInclusion(Include.NON_DEFAULT))
          .build();

  private final HttpRequestHandler echo = handler(EchoMessage.class, message -> message);
  private final HttpRequestHandler record =
      handler(Order.class, order -> new RecordReply(order, Checksum.read(order)));

  @Override
  public HttpRequestHandler resolve(HttpRequest request, HttpContext context) {
    String target = request.getPath();
    int query = target.indexOf('?');
    return switch (query < 0 ? target : target.substring(0, query)) {
      case "/echo" -> echo;
      case "/record" -> record;
      default -> (unknown, response, unused) -> response.setCode(HttpStatus.SC_NOT_FOUND);
    };
  }

  private <T> HttpRequestHandler handler(Class<T> type, Function<T, Object> answer) {
    return (request, response, context) -> {
      if (!request.getMethod().equals("POST")) {
        throw new MethodNotSupportedException("a call is a POST");
      }
      byte[] body = json.writeValueAsBytes(answer.apply(decode(request.getEntity(), type)));
      response.setEntity(new ByteArrayEntity(body, ContentType.APPLICATION_JSON));
    };
  }

  /** HttpCore answers a ProtocolException with 400. */
  private <T> T decode(HttpEntity body, Class<T> type) throws IOException, ProtocolException {
    try {
      T message = body == null ? null : json.readValue(body.getContent(), type);
      if (message == null) {
        throw new ProtocolException("the request has no message");
      }
      return message;
    } catch (JacksonException bad) {
      throw new ProtocolException("decoding the request: " + bad.getOriginalMessage(), bad);
    }
  }
}
