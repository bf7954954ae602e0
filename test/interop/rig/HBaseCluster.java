import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.JVMClusterUtil.RegionServerThread;
import org.apache.hadoop.hbase.zookeeper.MiniZooKeeperCluster;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.log4j.*;

/**
 * ZooKeeper, a master and two region servers on the local disk. It reads a command from each
 * line, with tabs between the words, and answers "ok" or "failed" and the output in Base64.
 * hbase-site.xml is on the class path.
 */
public class HBaseCluster {
  static final byte[] FAMILY = Bytes.toBytes("f");
  static Configuration conf;
  static LocalHBaseCluster cluster;
  static Connection connection;
  static Admin admin;

  public static void main(String[] args) throws Exception {
    PrintStream answers = System.out;
    System.setOut(System.err);
    BasicConfigurator.resetConfiguration();
    BasicConfigurator.configure(new ConsoleAppender(new PatternLayout("%d{ABSOLUTE} %p %c{1}: %m%n"), "System.err"));
    Logger.getRootLogger().setLevel(Level.WARN);
    Logger.getLogger("org.apache.zookeeper").setLevel(Level.ERROR);
    Logger.getLogger("org.apache.hadoop.hbase.ipc.RpcServer").setLevel(Level.ERROR);
    DefaultMetricsSystem.setMiniClusterMode(true);
    conf = HBaseConfiguration.create();
    UserGroupInformation.setConfiguration(conf);
    MiniZooKeeperCluster zooKeeper = new MiniZooKeeperCluster(conf);
    zooKeeper.addClientPort(conf.getInt(HConstants.ZOOKEEPER_CLIENT_PORT, 0));
    zooKeeper.startup(new File("zookeeper").getAbsoluteFile());
    cluster = new LocalHBaseCluster(conf, 1, 0);
    addRegionServers();
    cluster.startup();
    connection = ConnectionFactory.createConnection(conf);
    admin = connection.getAdmin();

    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = commands.readLine()) != null; ) {
      ByteArrayOutputStream output = new ByteArrayOutputStream();
      PrintStream out = new PrintStream(output, true, "UTF-8");
      String outcome = "ok ";
      try {
        run(line.split("\t"), out);
      } catch (Exception e) {
        outcome = "failed ";
        e.printStackTrace(out);
      }
      answers.println(outcome + Base64.getEncoder().encodeToString(output.toByteArray()));
    }
    Runtime.getRuntime().halt(0);
  }

  /** Only the second offers encryption, so that with Kerberos a client meets both kinds. */
  static List<RegionServerThread> addRegionServers() throws IOException {
    List<RegionServerThread> added = new ArrayList<>();
    for (String protection : List.of("authentication", "authentication,privacy")) {
      Configuration own = new Configuration(conf);
      own.set("hbase.rpc.protection", protection);
      added.add(cluster.addRegionServer(own, cluster.getRegionServers().size()));
    }
    return added;
  }

  static void run(String[] words, PrintStream out) throws Exception {
    TableName name = words.length > 1 ? TableName.valueOf(words[1]) : null;
    switch (words[0]) {
      case "ready" -> {}
      case "create" -> create(name, Arrays.copyOfRange(words, 2, words.length));
      case "drop" -> drop(name);
      case "warm" -> warm(name);
      case "scan" -> scan(name, out);
      case "counter" -> {
        try (Table table = connection.getTable(name)) {
          byte[] value = table.get(new Get(Bytes.toBytes(words[2]))).getValue(FAMILY, Bytes.toBytes(words[3]));
          out.print(value == null ? 0 : Bytes.toLong(value));
        }
      }
      case "export" -> {
        try (PrintStream file = new PrintStream(new BufferedOutputStream(new FileOutputStream(words[2])))) {
          export(name, Bytes.toBytes(words[3]), file);
        }
      }
      case "regions" -> locations(name).forEach(location -> out.println(location.getServerName()));
      case "move" -> {
        for (HRegionLocation location : locations(name)) {
          ServerName other = servers().stream().filter(server -> !server.equals(location.getServerName())).findFirst().get();
          admin.move(location.getRegion().getEncodedNameAsBytes(), other);
        }
      }
      case "split" -> admin.split(name, Bytes.toBytes(words[2]));
      case "crash" -> {
        for (RegionServerThread thread : cluster.getLiveRegionServers()) {
          thread.getRegionServer().abort("asked for by a test");
        }
        for (RegionServerThread thread : cluster.getRegionServers()) {
          thread.join();
        }
      }
      case "restart" -> addRegionServers().forEach(Thread::start);
      default -> throw new IllegalArgumentException(words[0]);
    }
  }

  static void create(TableName name, String[] splits) throws IOException {
    if (!Arrays.asList(admin.listNamespaces()).contains(name.getNamespaceAsString())) {
      admin.createNamespace(NamespaceDescriptor.create(name.getNamespaceAsString()).build());
    }
    TableDescriptor table = TableDescriptorBuilder.newBuilder(name).setColumnFamily(ColumnFamilyDescriptorBuilder.of(FAMILY)).build();
    if (splits.length == 0) {
      admin.createTable(table);
    } else {
      admin.createTable(table, Bytes.toByteArrays(splits));
    }
  }

  static void drop(TableName name) throws IOException {
    admin.disableTable(name);
    admin.deleteTable(name);
  }

  static void warm(TableName name) throws IOException {
    create(name, new String[] {"8"});
    try (BufferedMutator table = connection.getBufferedMutator(name)) {
      for (int i = 0; i < 200_000; i++) {
        table.mutate(new Put(Bytes.toBytes(UUID.randomUUID().toString())).addColumn(FAMILY, FAMILY, new byte[180]));
      }
    }
    drop(name);
  }

  static void scan(TableName name, PrintStream out) throws IOException {
    Base64.Encoder base64 = Base64.getEncoder();
    try (Table table = connection.getTable(name); ResultScanner rows = table.getScanner(new Scan())) {
      for (Result row : rows) {
        for (Cell cell : row.rawCells()) {
          out.println(base64.encodeToString(row.getRow()) + " " + base64.encodeToString(CellUtil.cloneQualifier(cell))
              + " " + base64.encodeToString(CellUtil.cloneValue(cell)));
        }
      }
    }
  }

  static void export(TableName name, byte[] column, PrintStream file) throws IOException {
    try (Table table = connection.getTable(name); ResultScanner rows = table.getScanner(FAMILY, column)) {
      for (Result row : rows) {
        file.write(row.value());
        file.write('\n');
      }
    }
  }

  static List<HRegionLocation> locations(TableName name) throws IOException {
    try (RegionLocator locator = connection.getRegionLocator(name)) {
      return locator.getAllRegionLocations();
    }
  }

  static List<ServerName> servers() {
    return cluster.getLiveRegionServers().stream().map(RegionServerThread::getRegionServer).map(HRegionServer::getServerName).toList();
  }
}
