import java.util.EnumSet;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Options;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DFSInotifyEventInputStream;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.inotify.Event;

/** Makes one of each change, and prints the inotify events, without the clock's times and the user's name. */
public class Inotify {
  static final int BLOCK = 1 << 20;

  public static void main(String[] args) throws Exception {
    DistributedFileSystem fs = (DistributedFileSystem) FileSystem.get(new Configuration());
    DFSInotifyEventInputStream events = fs.getInotifyEventStream();
    events.poll();
    change(fs);
    String user = fs.getFileStatus(new Path("/")).getOwner();
    for (boolean ended = false; !ended; ) {
      for (Event event : events.take().getEvents()) {
        String text = event.toString().replaceAll("\\d{13}", "NOW").replace("=" + user + ",", "=ME,");
        System.out.println(text);
        ended = event instanceof Event.UnlinkEvent unlink && unlink.getPath().equals("/in");
      }
    }
  }

  static void write(FSDataOutputStream out, int bytes) throws Exception {
    out.write(new byte[bytes]);
    out.hsync();
    out.close();
  }

  static List<AclEntry> acl(String spec) {
    return AclEntry.parseAclSpec(spec, true);
  }

  static void change(DistributedFileSystem fs) throws Exception {
    Path folder = new Path("/in/a/b"), file = new Path("/in/new/file"), other = new Path("/in/new/other");
    fs.mkdirs(folder);
    write(fs.create(file, false, 4096, (short) 1, BLOCK), BLOCK + 10);
    write(fs.append(file), 5);
    write(fs.append(file, EnumSet.of(CreateFlag.APPEND, CreateFlag.NEW_BLOCK), 4096, null), 5);
    fs.truncate(file, BLOCK);
    write(fs.append(file), 9);
    fs.truncate(file, BLOCK + 1);
    while (!fs.isFileClosed(file)) {
      Thread.sleep(20);
    }
    write(fs.create(other, true, 4096, (short) 1, BLOCK), 1);
    write(fs.create(other, true, 4096, (short) 1, BLOCK), 2);
    fs.concat(file, new Path[] {other});
    fs.setReplication(file, (short) 2);
    fs.setTimes(file, 1000, -1);
    fs.setPermission(folder, new FsPermission((short) 01750));
    fs.setOwner(file, "ann", null);
    fs.setOwner(file, null, "staff");
    fs.setOwner(file, "bob", "crew");
    fs.setXAttr(file, "user.key", new byte[] {1, 2});
    fs.removeXAttr(file, "user.key");
    fs.modifyAclEntries(folder, acl("user:ann:r-x,default:group:crew:rwx"));
    fs.removeDefaultAcl(folder);
    fs.removeAcl(folder);
    fs.setAcl(file, acl("user::rw-,group::r--,other::---"));
    fs.setQuota(folder, 100, 1L << 40);
    fs.setStoragePolicy(folder, "COLD");
    fs.rename(file, folder);
    write(fs.create(other, false, 4096, (short) 1, BLOCK), 0);
    fs.rename(new Path(folder, "file"), other, Options.Rename.OVERWRITE);
    fs.delete(new Path("/in"), true);
  }
}
