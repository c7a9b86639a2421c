import java.io.IOException;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;

/** Opens the file args[0] twice. When standard input ends, it reads the first byte by position, and the rest as a stream. */
public class LateReader {
  public static void main(String[] args) throws IOException {
    FileSystem fs = FileSystem.get(new HdfsConfiguration());
    try (FSDataInputStream positioned = fs.open(new Path(args[0])); FSDataInputStream stream = fs.open(new Path(args[0]))) {
      System.out.println("opened");
      System.in.readAllBytes();
      byte[] first = new byte[1];
      positioned.readFully(0, first);
      stream.seek(1);
      System.out.println("read " + new String(first) + new String(stream.readAllBytes()));
    }
  }
}
