import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.*;
import java.time.*;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.arrow.driver.jdbc.shaded.org.apache.arrow.vector.PeriodDuration;
import org.apache.arrow.driver.jdbc.shaded.org.apache.arrow.vector.util.Text;
import org.postgresql.util.PGInterval;
import org.postgresql.util.PGobject;

/**
 * Makes the JDBC calls that jvm.py asks for, one for each line of JSON.
 *
 * <p>A request is an array of strings: a verb, then arguments as "TYPE:TEXT". The reply is ["ok",
 * VALUE], ["failed", MESSAGE, SQLSTATE] for a driver's error, or ["broken", MESSAGE].
 */
public class Bridge {
  static final List<Class<?>> INTERFACES =
      List.of(
          Connection.class, DatabaseMetaData.class, PreparedStatement.class, Statement.class,
          ResultSet.class, ResultSetMetaData.class, ParameterMetaData.class, Future.class);
  static final Pattern STRING = Pattern.compile("\"((?:[^\"\\\\]++|\\\\.)*+)\"");
  static final Pattern ESCAPE = Pattern.compile("\\\\(u....|.)");
  static final List<Object> objects = new ArrayList<>();

  public static void main(String[] arguments) throws Exception {
    var replies = System.out;
    System.setOut(System.err);
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      var words = STRING.matcher(line).results().map(word -> unescape(word.group(1))).toList();
      String reply;
      try {
        var values = words.stream().skip(1).map(Bridge::decode).toList();
        reply = "[\"ok\"," + encode(answer(words.get(0), values)) + "]";
      } catch (Exception error) {
        reply = encode(explain(error));
      }
      replies.println(reply);
    }
    System.exit(0);
  }

  /** The Flight SQL driver lets some of its transport's errors through unwrapped. */
  static List<String> explain(Throwable error) {
    var reply = new ArrayList<>(List.of("broken", "", ""));
    for (; error != null; error = error.getCause()) {
      reply.set(1, reply.get(1) + error + "\n");
      boolean flight = error.getClass().getSimpleName().equals("FlightRuntimeException");
      if (reply.get(0).equals("broken") && (flight || error instanceof SQLException)) {
        reply.set(0, "failed");
        reply.set(2, error instanceof SQLException sql ? sql.getSQLState() : null);
      }
    }
    return reply;
  }

  static Object answer(String verb, List<Object> values) throws Exception {
    switch (verb) {
      case "connect":
        var properties = new Properties();
        for (int i = 1; i < values.size(); i += 2) properties.put(values.get(i), values.get(i + 1));
        return DriverManager.getConnection((String) values.get(0), properties);
      case "call":
        return call(values);
      case "start":
        var task = new FutureTask<>(() -> call(values));
        new Thread(task).start();
        return task;
      case "read":
        return read((ResultSet) values.get(0));
      default:
        throw new IllegalArgumentException(verb);
    }
  }

  /** The values are an object, a method's name and its arguments. */
  static Object call(List<Object> values) throws Exception {
    Object target = values.get(0);
    Object[] arguments = values.subList(2, values.size()).toArray();
    for (var face : INTERFACES) {
      if (!face.isInstance(target)) continue;
      for (var method : face.getMethods()) {
        if (method.getName().equals(values.get(1)) && takes(method, arguments)) {
          return method.invoke(target, arguments);
        }
      }
    }
    throw new NoSuchMethodException(values.toString());
  }

  static boolean takes(Method method, Object[] arguments) {
    var types = MethodType.methodType(void.class, method.getParameterTypes()).wrap();
    if (types.parameterCount() != arguments.length) return false;
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i] != null && !types.parameterType(i).isInstance(arguments[i])) return false;
    }
    return true;
  }

  static List<Object> read(ResultSet results) throws SQLException {
    try (results) {
      var columns = results.getMetaData();
      var names = new ArrayList<String>();
      for (int i = 1; i <= columns.getColumnCount(); i++) names.add(columns.getColumnLabel(i));
      var rows = new ArrayList<List<Object>>();
      while (results.next()) {
        var row = new ArrayList<Object>();
        for (int i = 1; i <= names.size(); i++) row.add(cell(results, i));
        rows.add(row);
      }
      return List.of(names, rows);
    }
  }

  /** The classes of java.sql have no microseconds in a time, and no sign of a time zone. */
  static Object cell(ResultSet results, int i) throws SQLException {
    var columns = results.getMetaData();
    int type = columns.getColumnType(i);
    if (type == Types.TIMESTAMP_WITH_TIMEZONE || "timestamptz".equals(columns.getColumnTypeName(i))) {
      return results.getObject(i, OffsetDateTime.class);
    }
    if (type == Types.TIMESTAMP) return results.getObject(i, LocalDateTime.class);
    Object value = results.getObject(i);
    if (value instanceof Array array) {
      var items = new ArrayList<Object>();
      // The Flight SQL driver's rows of an array have no index before the element.
      var elements = array.getResultSet();
      while (elements.next()) items.add(cell(elements, elements.getMetaData().getColumnCount()));
      return items;
    }
    if (value instanceof Date date) return date.toLocalDate();
    if (value instanceof Time time) {
      boolean postgres = results.getClass().getName().startsWith("org.postgresql");
      return postgres
          ? results.getObject(i, LocalTime.class)
          : LocalTime.ofNanoOfDay(time.getTime() * 1_000_000);
    }
    return value;
  }

  static Object decode(String word) {
    var parts = word.split(":", 2);
    var text = parts[1];
    return switch (parts[0]) {
      case "null" -> null;
      case "object" -> objects.get(Integer.parseInt(text));
      case "str" -> text;
      case "strings" -> text.split(",");
      case "bool" -> Boolean.valueOf(text);
      case "int" -> Integer.valueOf(text);
      case "long" -> Long.valueOf(text);
      case "float" -> Double.valueOf(text);
      case "Decimal" -> new BigDecimal(text);
      case "bytes" -> HexFormat.of().parseHex(text);
      case "date" -> Date.valueOf(text);
      case "time" -> new Time(LocalTime.parse(text).toNanoOfDay() / 1_000_000);
      case "datetime" -> Timestamp.valueOf(text);
      case "instant" -> Timestamp.from(OffsetDateTime.parse(text).toInstant());
      default -> throw new IllegalArgumentException(word);
    };
  }

  static String encode(Object value) {
    if (value == null) return "null";
    if (value instanceof String || value instanceof Text) return quote(value.toString());
    if (value instanceof Float || value instanceof Double) return tagged("double", value.toString());
    if (value instanceof BigDecimal) return tagged("decimal", value.toString());
    if (value instanceof Number || value instanceof Boolean) return value.toString();
    if (value instanceof byte[] bytes) return tagged("bytes", HexFormat.of().formatHex(bytes));
    if (value instanceof LocalDate) return tagged("date", value.toString());
    if (value instanceof LocalTime) return tagged("time", value.toString());
    if (value instanceof LocalDateTime || value instanceof OffsetDateTime) {
      return tagged("timestamp", value.toString());
    }
    if (value instanceof PGInterval span) {
      long seconds = span.getHours() * 3600L + span.getMinutes() * 60L + span.getWholeSeconds();
      long micros = seconds * 1_000_000 + span.getMicroSeconds();
      return tagged("interval", List.of(span.getYears() * 12 + span.getMonths(), span.getDays(), micros));
    }
    if (value instanceof PeriodDuration span) {
      var period = span.getPeriod();
      long micros = span.getDuration().toNanos() / 1000;
      return tagged("interval", List.of(period.toTotalMonths(), period.getDays(), micros));
    }
    if (value instanceof PGobject other) return encode(other.getValue());
    if (value instanceof List<?> items) {
      return items.stream().map(Bridge::encode).collect(Collectors.joining(",", "[", "]"));
    }
    objects.add(value);
    return tagged("object", objects.size() - 1);
  }

  static String tagged(String tag, Object value) {
    return "{" + quote(tag) + ":" + encode(value) + "}";
  }

  static String quote(String text) {
    var quoted = new StringBuilder("\"");
    for (char c : text.toCharArray()) {
      if (c >= ' ' && c <= '~' && c != '"' && c != '\\') quoted.append(c);
      else quoted.append("\\u").append(HexFormat.of().toHexDigits(c));
    }
    return quoted.append('"').toString();
  }

  static String unescape(String text) {
    return ESCAPE.matcher(text).replaceAll(found -> {
      String code = found.group(1);
      char c =
          code.length() > 1
              ? (char) Integer.parseInt(code.substring(1), 16)
              : "\b\f\n\r\t\"\\".charAt("bfnrt\"\\".indexOf(code));
      return Matcher.quoteReplacement(String.valueOf(c));
    });
  }
}
