import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.rest.Constants;
import org.apache.hadoop.hbase.rest.client.Cluster;
import org.apache.hadoop.hbase.rest.client.Response;
import org.apache.hadoop.hbase.rest.model.CellModel;
import org.apache.hadoop.hbase.rest.model.CellSetModel;
import org.apache.hadoop.hbase.rest.model.RowModel;
import org.apache.hadoop.hbase.rest.model.ScannerModel;
import org.apache.hadoop.hbase.util.Bytes;

/** What the lab needs of HBase's own client: a timed scan, and what the REST gateway cannot do. */
public class Client {
  /** Rows in one answer of the REST gateway. */
  static final int ROWS_AT_ONCE = 10_000;

  public static void main(String[] args) throws Exception {
    try (Connection connection = ConnectionFactory.createConnection();
        Admin admin = connection.getAdmin()) {
      if (args[0].equals("scan") && args[1].equals("-")) {
        serve(connection, admin);
        return;
      }
      TableName table = TableName.valueOf(args[1]);
      switch (args[0]) {
        case "scan" -> scan(connection, table, false);
        case "flush" -> admin.flush(table);
        case "disable" -> admin.disableTable(table);
        case "enable" -> admin.enableTable(table);
        case "split" -> split(admin, table, Arrays.copyOfRange(args, 2, args.length));
        default -> throw new IllegalArgumentException(args[0]);
      }
    }
  }

  /**
   * {@code scan -} keeps Java warm, and takes a request from each line of its input: {@code count|print TABLE
   * native|rest}, or {@code flush TABLE}. Every answer ends as that of a scan does.
   */
  static void serve(Connection connection, Admin admin) throws IOException {
    var requests = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = requests.readLine()) != null; ) {
      String[] words = line.split(" ");
      TableName table = TableName.valueOf(words[1]);
      if (words[0].equals("flush")) {
        long start = System.nanoTime();
        admin.flush(table);
        report(0, start);
      } else if (words[2].equals("rest")) {
        scanRest(connection.getConfiguration(), table, words[0].equals("print"));
      } else {
        scan(connection, table, words[0].equals("print"));
      }
    }
  }

  /** The time leaves out the start of Java and of the connection. */
  static void scan(Connection connection, TableName name, boolean prints) throws IOException {
    connection.getRegionLocator(name).getAllRegionLocations();
    long rows = 0;
    long start = System.nanoTime();
    try (Table table = connection.getTable(name);
        ResultScanner scanner = table.getScanner(new Scan())) {
      for (Result row = scanner.next(); row != null; row = scanner.next()) {
        rows++;
        if (prints) {
          print(row.listCells().stream().map(CellUtil::cloneValue));
        }
      }
    }
    report(rows, start);
  }

  /** One scanner of the REST gateway, in Protobuf. */
  static void scanRest(Configuration conf, TableName name, boolean prints) throws IOException {
    var gateway = new Cluster().add(conf.get("hbase.rest.host"), conf.getInt("hbase.rest.port", 0));
    var client = new org.apache.hadoop.hbase.rest.client.Client(gateway);
    var settings = new ScannerModel();
    settings.setMaxVersions(1);
    settings.setCacheBlocks(false);
    settings.setCaching(2 * ROWS_AT_ONCE);
    long rows = 0;
    long start = System.nanoTime();
    Response opened =
        client.post("/" + name + "/scanner", Constants.MIMETYPE_PROTOBUF, settings.createProtobufOutput());
    String scanner = URI.create(require(201, opened).getLocation()).getRawPath();
    try {
      String next = scanner + "?n=" + ROWS_AT_ONCE;
      for (Response answer; (answer = client.get(next, Constants.MIMETYPE_PROTOBUF)).getCode() != 204; ) {
        var cells = new CellSetModel();
        cells.getObjectFromMessage(require(200, answer).getBody());
        for (RowModel row : cells.getRows()) {
          rows++;
          if (prints) {
            print(row.getCells().stream().map(CellModel::getValue));
          }
        }
      }
    } finally {
      client.delete(scanner);
    }
    report(rows, start);
    client.shutdown();
  }

  static Response require(int status, Response answer) throws IOException {
    if (answer.getCode() != status) {
      throw new IOException("the REST gateway answered " + answer.getCode());
    }
    return answer;
  }

  static void print(Stream<byte[]> values) {
    System.out.println(values.map(Bytes::toStringBinary).collect(Collectors.joining("\t")));
  }

  static void report(long rows, long start) {
    System.out.printf("%d rows in %.3f s%n", rows, (System.nanoTime() - start) / 1e9);
  }

  /** Keys may hold bytes as \xNN. Returns once a region starts at each key. */
  static void split(Admin admin, TableName table, String[] keys) throws Exception {
    for (String text : keys) {
      byte[] key = Bytes.toBytesBinary(text);
      for (int tries = 1; ; tries++) {
        var region = admin.getRegions(table).stream().filter(r -> r.containsRow(key)).findAny().orElseThrow();
        if (Bytes.equals(region.getStartKey(), key)) {
          break;
        }
        try {
          admin.splitRegionAsync(region.getRegionName(), key).get();
          break;
        } catch (IOException | java.util.concurrent.ExecutionException refusal) {
          // A region cannot split until a compaction has rewritten the files that it shares with its parent.
          if (tries == 120) {
            throw refusal;
          }
          admin.majorCompactRegion(region.getRegionName());
          Thread.sleep(500);
        }
      }
    }
  }
}
