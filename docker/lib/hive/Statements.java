import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hive.common.io.SessionStream;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.ql.IDriver;
import org.apache.hadoop.hive.ql.processors.CommandProcessor;
import org.apache.hadoop.hive.ql.processors.CommandProcessorFactory;
import org.apache.hadoop.hive.ql.session.SessionState;

/**
 * Keeps Hive's driver warm. Each HTTP request is a script, which runs in a session of its own. Scripts run one at a
 * time, since local MapReduce jobs share static state.
 *
 * <p>Arguments: the host, the port, and a file with the Authorization header to require.
 */
public class Statements {
  public static void main(String[] args) throws IOException {
    // The metastore creates transactional tables only for a client that declares these.
    HiveMetaStoreClient.setProcessorIdentifier("lab");
    HiveMetaStoreClient.setProcessorCapabilities(new String[] {
      "EXTREAD", "EXTWRITE", "HIVEBUCKET2", "HIVEFULLACIDREAD", "HIVEFULLACIDWRITE", "HIVECACHEINVALIDATE",
      "HIVEMANAGESTATS", "HIVEMANAGEDINSERTREAD", "HIVEMANAGEDINSERTWRITE", "HIVESQL", "HIVEMQT", "HIVEONLYMQTWRITE"
    });
    byte[] expected = Files.readString(Path.of(args[2])).strip().getBytes(UTF_8);
    HttpServer server = HttpServer.create(new InetSocketAddress(args[0], Integer.parseInt(args[1])), 64);
    server.createContext("/", exchange -> {
      String given = "Authorization: " + exchange.getRequestHeaders().getFirst("Authorization");
      if (!MessageDigest.isEqual(expected, given.getBytes(UTF_8))) {
        answer(exchange, 401, "the lab's password is needed\n".getBytes(UTF_8));
        return;
      }
      try {
        answer(exchange, 200, runScript(new String(exchange.getRequestBody().readAllBytes(), UTF_8)));
      } catch (Exception | LinkageError failure) {
        failure.printStackTrace();
        answer(exchange, 400, (failure.getMessage() + "\n").getBytes(UTF_8));
      }
    });
    server.start();
  }

  static void answer(HttpExchange exchange, int status, byte[] body) throws IOException {
    try (exchange) {
      exchange.sendResponseHeaders(status, 0);
      exchange.getResponseBody().write(body);
    }
  }

  static byte[] runScript(String script) throws Exception {
    var printed = new ByteArrayOutputStream();
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    SessionState session = new SessionState(new HiveConf(SessionState.class));
    session.out = new SessionStream(printed, true, "UTF-8");
    session.err = new SessionStream(System.err, true, "UTF-8");
    session.setIsSilent(true);
    try {
      SessionState.start(session);
      for (String statement : split(script)) {
        try {
          run(session, statement);
        } catch (Exception failure) {
          throw new Exception(failure.getMessage() + "\nin: " + statement, failure);
        }
      }
    } finally {
      session.close();
      Thread.currentThread().setContextClassLoader(loader);
    }
    return printed.toByteArray();
  }

  static void run(SessionState session, String statement) throws Exception {
    String[] words = statement.split("\\s+");
    if (words[0].equals("!mark")) {
      mark(session.getConf(), words);
      return;
    }
    try (CommandProcessor processor = CommandProcessorFactory.get(words, session.getConf())) {
      if (processor instanceof IDriver driver) {
        driver.run(statement);
        for (List<String> rows = new ArrayList<>(); driver.getResults(rows); rows.clear()) {
          rows.forEach(session.out::println);
        }
      } else {
        processor.run(statement.substring(words[0].length()).strip());
      }
    }
  }

  /**
   * {@code !mark DATABASE TABLE KEY VALUE} sets a table's property straight in the metastore, as other engines do. Hive
   * would refuse a storage handler whose classes it lacks.
   */
  static void mark(HiveConf conf, String[] words) throws Exception {
    if (words.length != 5) {
      throw new IllegalArgumentException("write: !mark DATABASE TABLE KEY VALUE");
    }
    try (var metastore = new HiveMetaStoreClient(conf)) {
      Table table = metastore.getTable(words[1], words[2]);
      table.putToParameters(words[3], words[4]);
      metastore.alter_table(words[1], words[2], table);
    }
  }

  /** Splits at the semicolons that are outside quotes, and drops comments. */
  static List<String> split(String script) {
    List<String> statements = new ArrayList<>();
    StringBuilder statement = new StringBuilder();
    char quote = 0;
    for (int at = 0; at < script.length(); at++) {
      char next = script.charAt(at);
      if (quote != 0) {
        statement.append(next);
        if (next == quote) {
          quote = 0;
        } else if (next == '\\' && quote != '`' && at + 1 < script.length()) {
          statement.append(script.charAt(++at));
        }
      } else if (script.startsWith("--", at)) {
        int end = script.indexOf('\n', at);
        at = end < 0 ? script.length() : end - 1;
      } else if (next == ';') {
        statements.add(statement.toString());
        statement.setLength(0);
      } else {
        statement.append(next);
        if ("'\"`".indexOf(next) >= 0) {
          quote = next;
        }
      }
    }
    statements.add(statement.toString());
    return statements.stream().map(String::strip).filter(text -> !text.isEmpty()).toList();
  }
}
