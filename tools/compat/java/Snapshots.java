import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ContentSummary;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.QuotaUsage;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.protocol.QuotaExceededException;

/** Changes a tree between snapshots, and prints their listings, differences and counts. It leaves the tree for oiv. */
public class Snapshots {
  static final int BLOCK = 1 << 20;
  static final Path TOP = new Path("/s");
  static DistributedFileSystem fs;

  public static void main(String[] args) throws Exception {
    fs = (DistributedFileSystem) FileSystem.get(new Configuration());
    for (String name : "kept gone sub/a sub/b sub/deep/c moved/m left over grown chmod".split(" ")) {
      put("/s/" + name, name.length() * 100);
    }
    put("/s/long", BLOCK + 7);
    fs.allowSnapshot(TOP);
    fs.setQuota(TOP, 100, 1L << 30);
    fs.createSnapshot(TOP, "one");
    count("a snapshot");

    delete("/s/gone");
    count("a file deleted");
    put("/s/sub/unseen", 11);
    delete("/s/sub/a");
    count("one in a folder");
    fs.createSnapshot(TOP, "two");
    delete("/s/sub/b");
    put("/s/sub/later", 13);
    delete("/s/sub");
    count("that folder");
    fs.truncate(new Path("/s/long"), BLOCK);
    count("a block cut off");
    put("/s/over", 17);
    count("a file overwritten");
    fs.rename(new Path("/s/left"), new Path("/left"));
    count("a file moved out");
    fs.rename(new Path("/s/moved"), new Path("/s/here"));
    count("a folder renamed");
    write(fs.append(new Path("/s/grown")), 500, 19);
    fs.setPermission(new Path("/s/chmod"), new FsPermission((short) 0600));
    fs.createSnapshot(TOP, "three");
    fs.renameSnapshot(TOP, "two", "second");
    fs.setOwner(new Path("/s/kept"), "ann", "staff");
    fs.mkdirs(new Path("/s/new/a,b"));
    fs.modifyAclEntries(new Path("/s/new"), AclEntry.parseAclSpec("user:ann:r-x", true));

    list(new Path(TOP, ".snapshot"));
    for (var snapshot : fs.getSnapshotListing(TOP)) {
      System.out.println("snapshot " + snapshot.getSnapshotID() + " " + snapshot.getFullPath());
    }
    for (var folder : fs.getSnapshottableDirListing()) {
      System.out.println("snapshottable " + folder.getFullPath() + " " + folder.getSnapshotNumber() + " of " + folder.getSnapshotQuota());
    }
    for (String pair : "one:second second:three one:three three:one three: one: one:one".split(" ")) {
      String[] names = pair.split(":", 2);
      System.out.print(fs.getSnapshotDiffReport(TOP, names[0], names[1]));
    }

    fs.setQuota(TOP, fs.getQuotaUsage(TOP).getFileAndDirectoryCount(), 1L << 30);
    delete("/s/chmod");
    mkdir("/s/refused");
    fs.deleteSnapshot(TOP, "second");
    count("the middle snapshot deleted");
    fs.deleteSnapshot(TOP, "one");
    count("the oldest deleted");
    mkdir("/s/allowed");
    cutInsideABlock();
  }

  /** The two servers store this differently, so only the bytes are compared. */
  static void cutInsideABlock() throws Exception {
    Path folder = new Path("/cut"), file = new Path("/cut/f");
    put("/cut/f", 3000);
    fs.allowSnapshot(folder);
    fs.createSnapshot(folder, "whole");
    fs.truncate(file, 1001);
    while (!fs.isFileClosed(file)) {
      Thread.sleep(20);
    }
    read(file);
    fs.createSnapshot(folder, "short");
    write(fs.append(file), 1001, 700);
    for (String path : "f .snapshot/whole/f .snapshot/short/f".split(" ")) {
      read(new Path(folder, path));
    }
    fs.deleteSnapshot(folder, "whole");
    fs.deleteSnapshot(folder, "short");
    fs.delete(folder, true);
  }

  static void put(String path, int length) throws Exception {
    write(fs.create(new Path(path), true, 4096, (short) 1, BLOCK), 0, length);
  }

  static void write(FSDataOutputStream out, int offset, int length) throws Exception {
    for (int i = 0; i < length; i++) {
      out.write(offset + i * 7 + length);
    }
    out.close();
  }

  static void read(Path path) throws Exception {
    try (FSDataInputStream in = fs.open(path)) {
      byte[] all = in.readAllBytes(), end = new byte[900];
      in.readFully(all.length - end.length, end);
      System.out.println("read " + path + " " + all.length + " " + Arrays.hashCode(all) + " " + Arrays.hashCode(end));
    }
  }

  static void delete(String path) throws Exception {
    fs.delete(new Path(path), true);
  }

  static void mkdir(String path) throws Exception {
    try {
      System.out.println("mkdir " + path + " " + fs.mkdirs(new Path(path)));
    } catch (QuotaExceededException e) {
      System.out.println("mkdir " + path + " " + e.getClass().getSimpleName());
    }
  }

  static void count(String after) throws Exception {
    for (Path path : new Path[] {new Path("/"), TOP}) {
      ContentSummary c = fs.getContentSummary(path);
      QuotaUsage q = fs.getQuotaUsage(path);
      System.out.printf("%s, %s: folders %d files %d length %d space %d; in snapshots %d %d %d %d; quota use %d %d%n", after, path,
          c.getDirectoryCount(), c.getFileCount(), c.getLength(), c.getSpaceConsumed(), c.getSnapshotDirectoryCount(),
          c.getSnapshotFileCount(), c.getSnapshotLength(), c.getSnapshotSpaceConsumed(), q.getFileAndDirectoryCount(), q.getSpaceConsumed());
    }
  }

  static void list(Path folder) throws Exception {
    for (FileStatus s : fs.listStatus(folder)) {
      System.out.println(s.getPermission() + " " + s.getGroup() + " " + s.getReplication() + " " + s.getLen() + " " + s.getPath().toUri().getPath());
      if (s.isDirectory()) {
        list(s.getPath());
      }
    }
  }
}
