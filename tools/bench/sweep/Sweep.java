import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.zip.CRC32C;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.QuotaUsage;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.protocol.HdfsConstants;
import org.apache.hadoop.hdfs.tools.DFSck;
import org.apache.hadoop.security.UserGroupInformation;

/** Reads a line of scripts, plays them on Hadoop's client, and prints a line of answers. driver.go defines the calls. */
public class Sweep {
  static class Call {
    String Op, Path;
    String[] Args;
    long N;
  }

  static final Configuration conf = new HdfsConfiguration();
  static final List<Connection> connections = new ArrayList<>();
  static final ExecutorService threads = Executors.newCachedThreadPool();
  static byte[] pattern;

  public static void main(String[] args) throws Exception {
    pattern = Files.readAllBytes(java.nio.file.Path.of(args[0]));
    PrintStream replies = System.out;
    // Hadoop's tools chatter on both. A logger made by now still has the real standard error.
    UserGroupInformation.getCurrentUser();
    System.setOut(new PrintStream(OutputStream.nullOutputStream()));
    System.setErr(System.out);
    Gson json = new Gson();
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      try {
        replies.println(json.toJson(run(json.fromJson(line, Call[][].class))));
      } catch (Exception e) {
        replies.println(json.toJson(Map.of("Error", (e instanceof ExecutionException ? e.getCause() : e).toString())));
      }
    }
    System.exit(0);
  }

  static Map<String, Object> run(Call[][] scripts) throws Exception {
    List<Callable<List<String>>> players = new ArrayList<>();
    for (Call[] script : scripts) {
      if (connections.size() == players.size()) {
        connections.add(new Connection());
      }
      Connection connection = connections.get(players.size());
      players.add(() -> connection.play(script));
    }
    long began = System.nanoTime();
    List<Future<List<String>>> played = threads.invokeAll(players);
    long took = System.nanoTime() - began;
    List<List<String>> answers = new ArrayList<>();
    for (Future<List<String>> script : played) {
      answers.add(script.get());
    }
    return Map.of("Answers", answers, "Took", took);
  }

  static class Connection {
    final DistributedFileSystem fs;
    final byte[] buffer = new byte[128 << 10];

    Connection() throws Exception {
      // Naming the user makes a new identity, and Hadoop shares no socket between identities.
      String user = UserGroupInformation.getCurrentUser().getUserName();
      fs = (DistributedFileSystem) FileSystem.newInstance(FileSystem.getDefaultUri(conf), conf, user);
    }

    List<String> play(Call[] script) throws Exception {
      List<String> answers = new ArrayList<>();
      for (Call call : script) {
        answers.add(answer(call, new Path(call.Path)));
      }
      return answers;
    }

    String answer(Call call, Path path) throws Exception {
      return switch (call.Op) {
        case "read" -> read(path);
        case "list" -> list(path);
        case "stat" -> {
          FileStatus status = fs.getFileStatus(path);
          yield (status.isDirectory() ? "directory " : "regular file ") + status.getLen();
        }
        case "mkdir" -> fs.mkdirs(path) ? "" : "refused";
        case "rename" -> fs.rename(path, new Path(call.Args[0])) ? "" : "refused";
        case "delete" -> fs.delete(path, true) ? "" : "refused";
        case "acl" -> fs.getAclStatus(path).getEntries().toString();
        case "quota" -> {
          QuotaUsage usage = fs.getQuotaUsage(path);
          yield usage.getQuota() + " " + usage.getFileAndDirectoryCount();
        }
        case "diff" -> "" + fs.getSnapshotDiffReport(path, call.Args[0], call.Args[1]).getDiffList().size();
        case "du" -> "" + fs.getContentSummary(path).getLength();
        case "fsck" -> {
          ByteArrayOutputStream report = new ByteArrayOutputStream();
          new DFSck(conf, new PrintStream(report, true)).run(new String[] {call.Path});
          yield report.toString();
        }
        default -> {
          change(call, path);
          yield "";
        }
      };
    }

    void change(Call call, Path path) throws Exception {
      switch (call.Op) {
        case "write" -> write(fs.create(path, false), call.N);
        case "append" -> write(fs.append(path), call.N);
        case "truncate" -> fs.truncate(path, call.N);
        case "truncateWait" -> {
          for (boolean closed = fs.truncate(path, call.N); !closed; closed = fs.isFileClosed(path)) {
            Thread.sleep(2);
          }
        }
        case "concat" -> fs.concat(path, Arrays.stream(call.Args).map(Path::new).toArray(Path[]::new));
        case "modifyACL" -> fs.modifyAclEntries(path, AclEntry.parseAclSpec(call.Args[0], true));
        case "setQuota" -> fs.setQuota(path, call.N, HdfsConstants.QUOTA_DONT_SET);
        case "snapshot" -> fs.createSnapshot(path, call.Args[0]);
        case "dropSnapshot" -> fs.deleteSnapshot(path, call.Args[0]);
        default -> throw new UnsupportedOperationException(call.Op);
      }
    }

    static void write(OutputStream out, long size) throws Exception {
      try (out) {
        for (long left = size; left > 0; left -= pattern.length) {
          out.write(pattern, 0, (int) Math.min(left, pattern.length));
        }
      }
    }

    String read(Path path) throws Exception {
      Digest bytes = new Digest();
      try (InputStream in = fs.open(path)) {
        for (int n; (n = in.read(buffer)) >= 0; ) {
          bytes.add(buffer, n);
        }
      }
      return bytes.toString();
    }

    String list(Path path) throws Exception {
      Digest names = new Digest();
      for (var entries = fs.listStatusIterator(path); entries.hasNext(); ) {
        byte[] line = (entries.next().getPath().getName() + "\n").getBytes(StandardCharsets.UTF_8);
        names.add(line, line.length);
      }
      return names.toString();
    }
  }

  static class Digest {
    final CRC32C crc = new CRC32C();
    long size;

    void add(byte[] bytes, int length) {
      crc.update(bytes, 0, length);
      size += length;
    }

    @Override
    public String toString() {
      return size + " bytes, CRC " + Long.toHexString(crc.getValue());
    }
  }
}
