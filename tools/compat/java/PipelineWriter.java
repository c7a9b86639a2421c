import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Arrays;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.net.NetUtils;

/**
 * Creates the file args[0] on the favoured DataNodes that follow, and writes it as standard input says. An order is a
 * letter, a length and that many bytes. Each gets one line in answer: "ok", or the exception.
 */
public class PipelineWriter {
  public static void main(String[] args) throws IOException {
    DistributedFileSystem fs = (DistributedFileSystem) FileSystem.get(new HdfsConfiguration());
    Path path = new Path(args[0]);
    InetSocketAddress[] favoured =
        Arrays.stream(args).skip(1).map(NetUtils::createSocketAddr).toArray(InetSocketAddress[]::new);
    FSDataOutputStream out = fs.create(path, FsPermission.getFileDefault(), false, 4096,
        fs.getDefaultReplication(path), fs.getDefaultBlockSize(path), null, favoured);
    DataInputStream in = new DataInputStream(new BufferedInputStream(System.in));
    for (int order; (order = in.read()) >= 0; ) {
      byte[] data = in.readNBytes(in.readInt());
      try {
        switch (order) {
          case 'w' -> out.write(data);
          case 'f' -> out.hflush();
          case 's' -> out.hsync();
          case 'c' -> out.close();
          default -> throw new IOException("unknown order " + order);
        }
        System.out.println("ok");
      } catch (IOException e) {
        System.out.println(e.toString().replace('\n', ' '));
      }
    }
  }
}
