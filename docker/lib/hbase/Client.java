import java.io.IOException;
import java.util.Arrays;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;

/** What the lab needs of HBase's own client: a timed scan, and what the REST gateway cannot do. */
public class Client {
  public static void main(String[] args) throws Exception {
    TableName table = TableName.valueOf(args[1]);
    try (Connection connection = ConnectionFactory.createConnection();
        Admin admin = connection.getAdmin()) {
      switch (args[0]) {
        case "scan" -> scan(connection, table);
        case "flush" -> admin.flush(table);
        case "disable" -> admin.disableTable(table);
        case "enable" -> admin.enableTable(table);
        case "split" -> split(admin, table, Arrays.copyOfRange(args, 2, args.length));
        default -> throw new IllegalArgumentException(args[0]);
      }
    }
  }

  /** The time leaves out the start of Java and of the connection. */
  static void scan(Connection connection, TableName name) throws IOException {
    connection.getRegionLocator(name).getAllRegionLocations();
    long rows = 0;
    long start = System.nanoTime();
    try (Table table = connection.getTable(name);
        ResultScanner scanner = table.getScanner(new Scan())) {
      for (Result row = scanner.next(); row != null; row = scanner.next()) {
        rows++;
      }
    }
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
