import java.io.BufferedReader;
import java.io.DataInputStream;
import java.io.FileNotFoundException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.metastore.api.AbortTxnRequest;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.metastore.api.TxnInfo;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.ql.Driver;
import org.apache.hadoop.hive.ql.io.orc.OrcFile;
import org.apache.hadoop.hive.ql.processors.CommandProcessorResponse;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hadoop.hive.ql.txn.compactor.Cleaner;
import org.apache.hadoop.hive.ql.txn.compactor.Worker;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.thrift.TProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransportFactory;

/**
 * Hive's metastore and its query driver. The metastore's own main listens on every address, so
 * this puts the same parts together on loopback. Reflection covers what differs in Hive 1 to 3.
 */
public class HiveServer {
  static HiveConf conf;
  static IHMSHandler handler;

  public static void main(String[] args) throws Exception {
    PrintStream answers = System.out;
    System.setOut(System.err);
    HiveConf own = new HiveConf();
    try {
      call(TxnDbUtil.class, null, "prepDb");
    } catch (NoSuchMethodException fromHive3) {
      call(TxnDbUtil.class, null, "prepDb", own);
    }
    handler = RetryingHMSHandler.getProxy(own, new HiveMetaStore.HMSHandler("rig", own, false), false);
    Object transports = find("org.apache.hadoop.hive.metastore.security.TUGIContainingTransport$Factory",
        "org.apache.hadoop.hive.thrift.TUGIContainingTransport$Factory").newInstance();
    int port = serve(new TUGIBasedProcessor<IHMSHandler>(handler), (TTransportFactory) transports);

    conf = new HiveConf();
    conf.set("hive.metastore.uris", "thrift://127.0.0.1:" + port);
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = commands.readLine()) != null; ) {
      String[] words = line.split("\t");
      String outcome = "ok", output;
      try {
        output = words[0].equals("port") ? "" + port : run(words);
      } catch (Throwable e) {
        StringWriter trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        outcome = "failed";
        output = trace.toString();
      }
      answers.println(outcome + " " + Base64.getEncoder().encodeToString(output.getBytes(StandardCharsets.UTF_8)));
      answers.flush();
    }
    System.exit(0);
  }

  static int serve(TProcessor processor, TTransportFactory transports) throws Exception {
    ServerSocket socket = new ServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
    TThreadPoolServer server = new TThreadPoolServer(
        new TThreadPoolServer.Args(new TServerSocket(socket)).processor(processor).transportFactory(transports));
    new Thread(server::serve).start();
    return socket.getLocalPort();
  }

  static String run(String[] words) throws Exception {
    switch (words[0]) {
      case "sql":
        return query(words[1]);
      case "flushed":
        return "" + flushedRows(new Path(words[1]));
      case "transactions":
        StringBuilder list = new StringBuilder();
        for (TxnInfo txn : handler.get_open_txns_info().getOpen_txns()) {
          list.append(txn.getId() + " " + txn.getState() + " " + txn.getUser() + "\n");
        }
        return list.toString();
      case "abort":
        handler.abort_txn(new AbortTxnRequest(Long.parseLong(words[1])));
        return "";
      case "compact":
        for (Thread thread : new Thread[] {new Worker(), new Cleaner()}) {
          try {
            call(thread.getClass(), thread, "setConf", new HiveConf());
          } catch (NoSuchMethodException beforeHive3) {
            call(thread.getClass(), thread, "setHiveConf", new HiveConf());
          }
          call(thread.getClass(), thread, "init", new AtomicBoolean(true), new AtomicBoolean());
          thread.run();
        }
        return "";
      case "kerberos":
        System.setProperty("java.security.krb5.conf", words[3]);
        call(Class.forName("sun.security.krb5.Config"), null, "refresh");
        return "" + serveWithKerberos(words[1], words[2]);
      case "logout":
        call(UserGroupInformation.class, null, "reset");
        UserGroupInformation.setConfiguration(new Configuration());
        return "";
      default:
        throw new IllegalArgumentException(words[0]);
    }
  }

  static String query(String sql) throws Exception {
    if (SessionState.get() == null) {
      SessionState.start(conf);
    }
    Driver driver = new Driver(conf);
    try {
      CommandProcessorResponse response = driver.run(sql);
      if (response.getResponseCode() != 0) {
        throw new Exception(response.getErrorMessage(), response.getException());
      }
      StringBuilder rows = new StringBuilder();
      for (List<String> some = new ArrayList<>(); driver.getResults(some); some.clear()) {
        some.forEach(row -> rows.append(row).append('\n'));
      }
      return rows.toString();
    } finally {
      driver.close();
      driver.destroy();
    }
  }

  /** Counts the rows in a folder of deltas, some of which a streaming writer may still have open. */
  static long flushedRows(Path folder) throws Exception {
    long rows = 0;
    FileSystem files = FileSystem.getLocal(conf).getRaw();
    for (FileStatus file : files.globStatus(new Path(folder, "delta_*/bucket_?????"))) {
      long length = file.getLen();
      try (DataInputStream lengths = files.open(file.getPath().suffix("_flush_length"))) {
        for (length = 0; lengths.available() >= 8; ) {
          length = lengths.readLong();
        }
      } catch (FileNotFoundException closed) {
        // All of it counts.
      }
      if (length > 0) {
        rows += OrcFile.createReader(file.getPath(), OrcFile.readerOptions(conf).filesystem(files).maxLength(length)).getNumberOfRows();
      }
    }
    return rows;
  }

  static int serveWithKerberos(String principal, String keytab) throws Exception {
    Configuration secure = new Configuration();
    secure.set("hadoop.security.authentication", "kerberos");
    secure.set("hadoop.security.auth_to_local", "RULE:[1:$1] RULE:[2:$1]");
    UserGroupInformation.setConfiguration(secure);
    Class<?> type = Class.forName("org.apache.hadoop.hive.metastore.security.HadoopThriftAuthBridge");
    Object server = call(type, call(type, null, "getBridge"), "createServer", keytab, principal, "");
    Map<String, String> sasl = Collections.singletonMap("javax.security.sasl.qop", "auth");
    return serve((TProcessor) call(server.getClass(), server, "wrapProcessor", new ThriftHiveMetastore.Processor<IHMSHandler>(handler)),
        (TTransportFactory) call(server.getClass(), server, "createTransportFactory", sasl));
  }

  static Class<?> find(String name, String otherName) throws Exception {
    try {
      return Class.forName(name);
    } catch (ClassNotFoundException e) {
      return Class.forName(otherName);
    }
  }

  static Object call(Class<?> type, Object target, String name, Object... args) throws Exception {
    for (Method method : type.getMethods()) {
      if (method.getName().equals(name) && method.getParameterCount() == args.length) {
        method.setAccessible(true);
        return method.invoke(target, args);
      }
    }
    throw new NoSuchMethodException(name);
  }
}
