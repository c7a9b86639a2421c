import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;

/**
 * Creates, renames, appends and syncs through the stock client, and exits on the first error or wrong answer.
 * It answers each line of its input with "progress LINE" once every worker has done more. At the end of its input
 * it checks that everything acknowledged is there, once.
 */
public class FailoverLoad {
  static volatile boolean stopping;
  static final int STEPS_BETWEEN_FAULTS = 3;

  abstract static class Worker extends Thread {
    final AtomicLong done = new AtomicLong();

    abstract void step(long n) throws IOException;

    abstract void verify(long steps) throws IOException;

    @Override
    public void run() {
      try {
        for (; !stopping; done.incrementAndGet()) {
          step(done.get());
        }
        verify(done.get());
      } catch (IOException e) {
        throw new IllegalStateException(e);
      }
    }
  }

  public static void main(String[] args) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    Configuration conf = new HdfsConfiguration();
    FileSystem fs = FileSystem.newInstance(conf);
    conf.set("dfs.client.failover.proxy.provider." + fs.getUri().getHost(),
        "org.apache.hadoop.hdfs.server.namenode.ha.ObserverReadProxyProvider");
    List<Worker> workers = List.of(creator(fs, "/created"), creator(FileSystem.newInstance(conf), "/observed"), appender(fs), syncer(fs));
    workers.forEach(Thread::start);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      for (Worker worker : workers) {
        for (long enough = worker.done.get() + STEPS_BETWEEN_FAULTS; worker.done.get() < enough; ) {
          Thread.sleep(5);
        }
      }
      System.out.println("progress " + line);
    }
    stopping = true;
    List<Long> steps = new ArrayList<>();
    for (Worker worker : workers) {
      worker.join();
      steps.add(worker.done.get());
    }
    System.out.println("verified " + steps);
    System.exit(0);
  }

  /** A create that ran twice would fail, and a rename that ran twice would answer false. */
  static Worker creator(FileSystem fs, String folder) {
    return new Worker() {
      void step(long n) throws IOException {
        Path draft = new Path(folder, "draft-" + n);
        Path kept = new Path(folder, "kept-" + n);
        fs.create(draft, false).close();
        expect(fs.rename(draft, kept), "rename " + draft);
        expect(fs.exists(kept) && !fs.exists(draft), "a stale read of " + kept);
      }

      void verify(long steps) throws IOException {
        FileStatus[] files = fs.listStatus(new Path(folder));
        expect(files.length == steps, files.length + " files after " + steps + " steps");
      }
    };
  }

  static Worker appender(FileSystem fs) throws IOException {
    Path path = new Path("/appended");
    fs.create(path).close();
    return new Worker() {
      void step(long n) throws IOException {
        try (FSDataOutputStream out = fs.append(path)) {
          out.writeLong(n);
        }
      }

      void verify(long steps) throws IOException {
        expectCount(fs, path, steps);
      }
    };
  }

  /** Its blocks are small, so that one open file needs the NameNode again and again. */
  static Worker syncer(FileSystem fs) throws IOException {
    Path path = new Path("/synced");
    FSDataOutputStream out = fs.create(path, false, 4096, (short) 3, 1024);
    return new Worker() {
      void step(long n) throws IOException {
        out.writeLong(n);
        out.hsync();
      }

      void verify(long steps) throws IOException {
        out.close();
        expectCount(fs, path, steps);
      }
    };
  }

  static void expectCount(FileSystem fs, Path path, long count) throws IOException {
    try (FSDataInputStream in = fs.open(path)) {
      for (long n = 0; n < count; n++) {
        expect(in.readLong() == n, "record " + n + " of " + path);
      }
      expect(in.read() < 0, "the end of " + path);
    }
  }

  static void expect(boolean right, String what) throws IOException {
    if (!right) {
      throw new IOException("wrong: " + what);
    }
  }
}
