import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.zip.CRC32;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Options.Rename;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DFSOutputStream;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.log4j.BasicConfigurator;
import org.apache.log4j.ConsoleAppender;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;
import org.apache.log4j.PatternLayout;

/** Makes the calls that its input asks for, a line of JSON each, with one stock client for each name. */
public class Driver {
  static final ObjectMapper JSON = new ObjectMapper();
  static final Map<String, Driver> CLIENTS = new ConcurrentHashMap<>();
  static final long RECOVERY_PATIENCE_NANOS = 10_000_000_000L;

  DistributedFileSystem fs;
  FSDataOutputStream stream;

  public static void main(String[] args) throws IOException {
    BasicConfigurator.resetConfiguration();
    BasicConfigurator.configure(new ConsoleAppender(new PatternLayout("%d{HH:mm:ss.SSS} %p %c{1}: %m%n"), "System.err"));
    Logger.getRootLogger().setLevel(Level.WARN);
    ExecutorService threads = Executors.newCachedThreadPool();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      JsonNode request = JSON.readTree(line);
      Driver driver = CLIENTS.computeIfAbsent(request.get("client").asText(), name -> new Driver());
      threads.execute(() -> System.out.println(driver.answer(request)));
    }
    Runtime.getRuntime().halt(0);
  }

  ObjectNode answer(JsonNode request) {
    ObjectNode reply = JSON.createObjectNode().put("client", request.get("client").asText());
    try {
      if (fs == null) {
        fs = connect(request.get("observer").asBoolean());
      }
      perform(request, reply);
      return reply.put("outcome", "done");
    } catch (Throwable e) {
      return reply.put("outcome", outcome(e)).put("error", e.toString());
    }
  }

  static String outcome(Throwable e) {
    String kind = e instanceof RemoteException remote ? remote.getClassName() : e.getClass().getName();
    if (e instanceof FileNotFoundException || e instanceof FileAlreadyExistsException || kind.endsWith(".AlreadyBeingCreatedException")) {
      return "refused";
    }
    return kind.endsWith(".SafeModeException") ? "rejected" : "in doubt";
  }

  static DistributedFileSystem connect(boolean observer) throws IOException {
    Configuration conf = new HdfsConfiguration();
    conf.set("dfs.client.failover.proxy.provider." + FileSystem.getDefaultUri(conf).getHost(),
        "org.apache.hadoop.hdfs.server.namenode.ha." + (observer ? "ObserverRead" : "ConfiguredFailover") + "ProxyProvider");
    // The stock pauses suit faults of minutes. Here they last seconds.
    conf.setInt("dfs.client.failover.sleep.base.millis", 100);
    conf.setInt("dfs.client.failover.sleep.max.millis", 500);
    conf.setInt("dfs.client.failover.max.attempts", 60);
    conf.setInt("dfs.client.failover.observer.probe.retry.period", 1000);
    conf.setInt("dfs.client.retry.window.base", 200);
    conf.setInt("dfs.client.retry.interval-ms.get-last-block-length", 300);
    conf.setInt("dfs.client.datanode-restart.timeout", 2);
    conf.setInt("dfs.client.write.exclude.nodes.cache.expiry.interval.millis", 3000);
    conf.setInt("ipc.client.connect.timeout", 1000);
    conf.setInt("ipc.client.connect.max.retries", 0);
    conf.setInt("ipc.client.connect.max.retries.on.timeouts", 0);
    conf.setInt("ipc.client.rpc-timeout.ms", 2000); // Leases are renewed at half of this.
    return (DistributedFileSystem) FileSystem.newInstance(conf);
  }

  void perform(JsonNode request, ObjectNode reply) throws Exception {
    Path path = new Path(request.path("path").asText("/"));
    boolean overwrite = request.path("overwrite").asBoolean();
    switch (request.get("op").asText()) {
      case "mkdir" -> fs.mkdirs(path);
      case "touch" -> closeQuietly(create(path, overwrite, request));
      case "rename" -> fs.rename(path, new Path(request.get("to").asText()), overwrite ? Rename.OVERWRITE : Rename.NONE);
      case "delete" -> {
        if (!fs.delete(path, true)) {
          throw new FileNotFoundException(path.toString());
        }
      }
      case "list" -> {
        ObjectNode entries = reply.putObject("entries");
        for (FileStatus entry : fs.listStatus(path)) {
          entries.put(entry.getPath().getName(), entry.getBlockSize());
        }
      }
      case "create" -> stream = create(path, false, request);
      case "append" -> stream = fs.append(path);
      case "write" -> stream.write(request.get("data").binaryValue());
      case "hflush" -> stream.hflush();
      case "hsync" -> stream.hsync();
      case "close" -> stream.close();
      case "abandon" -> abandon(stream);
      case "truncate" -> fs.truncate(path, request.path("size").asLong());
      case "recover" -> reply.put("length", recover(path));
      case "read" -> read(path, reply);
      case "quit" -> {
        CLIENTS.remove(request.get("client").asText());
        fs.close();
      }
      default -> throw new IllegalArgumentException(request.toString());
    }
  }

  FSDataOutputStream create(Path path, boolean overwrite, JsonNode request) throws IOException {
    return fs.create(path, overwrite, 4096, fs.getDefaultReplication(path), request.get("blockSize").asLong());
  }

  /** Another client may have deleted the file by now. */
  static void closeQuietly(FSDataOutputStream file) throws ReflectiveOperationException {
    try {
      file.close();
    } catch (IOException e) {
      abandon(file);
    }
  }

  static void abandon(FSDataOutputStream file) throws ReflectiveOperationException {
    Method abort = DFSOutputStream.class.getDeclaredMethod("abort");
    abort.setAccessible(true);
    abort.invoke(file.getWrappedStream());
  }

  long recover(Path path) throws IOException, InterruptedException {
    for (long began = System.nanoTime(); !fs.recoverLease(path); Thread.sleep(100)) {
      if (System.nanoTime() - began > RECOVERY_PATIENCE_NANOS) {
        throw new IOException("still open");
      }
    }
    return fs.getFileStatus(path).getLen();
  }

  void read(Path path, ObjectNode reply) throws IOException {
    try (FSDataInputStream in = fs.open(path)) {
      byte[] data = in.readAllBytes();
      CRC32 crc = new CRC32();
      crc.update(data);
      reply.put("length", data.length).put("crc", crc.getValue());
    }
  }
}
