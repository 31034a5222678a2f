import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Locale;
import java.util.StringJoiner;
import org.apache.jena.sparql.core.Var;
import org.apache.jena.sparql.engine.binding.Binding;
import org.apache.jena.sparql.exec.QueryExec;
import org.apache.jena.sparql.exec.RowSet;
import org.apache.jena.sys.JenaSystem;

/** Jena's client of the endpoint that the argument names, for java_client.py. A request's WHAT is a query. */
public class Jena {
  public static void main(String[] args) throws Exception {
    JenaSystem.init();
    var requests = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = requests.readLine()) != null; ) {
      String[] words = line.split(" ", 2);
      select(args[0], words[1], words[0].equals("print"));
    }
  }

  static void select(String endpoint, String query, boolean prints) {
    long rows = 0;
    long start = System.nanoTime();
    try (QueryExec execution = QueryExec.service(endpoint).query(query).build()) {
      for (RowSet answer = execution.select(); answer.hasNext(); rows++) {
        Binding row = answer.next();
        if (prints) {
          var values = new StringJoiner("\t");
          for (Var variable : answer.getResultVars()) {
            values.add(row.get(variable).getLiteralLexicalForm());
          }
          System.out.println(values);
        }
      }
    }
    System.out.printf(Locale.ROOT, "%d rows in %.3f s%n", rows, (System.nanoTime() - start) / 1e9);
  }
}
