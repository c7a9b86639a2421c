package admin_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/admin"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// A terminal runs command lines on the site files of one folder.
type terminal struct {
	t       *testing.T
	confDir string
	input   string
}

func (term terminal) run(line string) (output string, status int) {
	words := strings.Fields(line)
	var out strings.Builder
	args := append([]string{words[0], "--config", term.confDir}, words[1:]...)
	status = cli.Main(term.t.Context(), admin.Commands(), args, strings.NewReader(term.input), &out, &out)
	return out.String(), status
}

// want checks a line's status, and that its output, errors included, matches each pattern.
func (term terminal) want(line string, status int, patterns ...string) {
	term.t.Helper()
	output, got := term.run(line)
	for _, pattern := range patterns {
		if got != status || !regexp.MustCompile("(?m)"+pattern).MatchString(output) {
			term.t.Errorf("%s: want status %d and %q, got %d and:\n%s", line, status, pattern, got, output)
		}
	}
}

const silent = `\A\z`

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMistakesGetUsageAndApachesStatus(t *testing.T) {
	term := terminal{t: t, confDir: t.TempDir()}
	term.want("dfsadmin", 255, "Missing command", "tuskfs dfsadmin -report")
	term.want("dfsadmin -bogus", 255, "^bogus: Unknown command")
	term.want("dfsadmin -finalizeUpgrade", 255, "does not support")
	term.want("dfsadmin -safemode", 255, "tuskfs dfsadmin -safemode enter")
	term.want("dfsadmin -safemode sideways", 255, `unknown action "sideways"`)
	term.want("dfsadmin -report -lively", 255, "Illegal option -lively")
	term.want("dfsadmin -listOpenFiles -path", 255, "requires 1 argument")
	term.want("dfsadmin -setQuota 0 /a", 255, "Invalid values for quota : 0")
	term.want("dfsadmin -setSpaceQuota a5 /a", 255, `^setSpaceQuota: "a5" is not a valid value for a quota\.`)
	term.want("dfsadmin -setSpaceQuota 1m -storageType TAPE /a", 255, "Storage type TAPE is not available")
	term.want("dfsadmin -fs file:/// -report", 255, "not an HDFS file system")
	term.want("dfsadmin -help rollEdits", 0, `\Atuskfs dfsadmin -rollEdits\n.*\n\z`)
	term.want("haadmin -getServiceState nn1", 255, "HA is not enabled")
	term.want("fsck /a /b", 255, "one path at a time")
	term.want("fsck / -bogus", 255, "Illegal option '-bogus'")
	term.want("debug recoverLease -path /a -retries x", 1, "-retries x")
	term.want("debug recoverLease -path s3a://b/a", 1, "needed scheme hdfs")
	term.want("secondarynamenode", 1, "needs no Secondary NameNode")
}

func TestGetconf(t *testing.T) {
	term := terminal{t: t, confDir: t.TempDir()}
	const ha = "getconf -Ddfs.nameservices=n -Ddfs.ha.namenodes.n=x,y -Ddfs.namenode.rpc-address.n.x=a:1 -Ddfs.namenode.rpc-address.n.y=b:2" +
		" -Ddfs.namenode.shared.edits.dir=qjournal://k:1;j:1;j:2/n "
	term.want(ha+"-namenodes", 0, `\Aa b\n\z`)
	term.want(ha+"-nnRpcAddresses", 0, `\Aa:1\nb:2\n\z`)
	term.want(ha+"-journalNodes", 0, `\Aj k\n\z`)
	term.want("getconf -Da=${b} -Db=c -confKey a", 0, `\Ac\n\z`)
	term.want("getconf -confKey dfs.blocksize", 0, `\A134217728\n\z`)
	term.want("getconf -confKey no.such.key", 255, "Configuration no.such.key is missing")
}

func TestOneNameNode(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 2, Racks: []string{"/left", "/right"}, MemoryDisks: true})
	term, c, ctx := terminal{t: t, confDir: cluster.ConfDir()}, cluster.Client(), t.Context()
	noError(t, c.WriteFile(ctx, "/dir1/closed", []byte("closed")))

	term.want("dfsadmin -report", 0, `^Configured Capacity: \d+ \([\d.]+ [KMGTP]?B\)$`, `^Live datanodes \(2\):`, "^Rack: /left", "^Num of Blocks: ")
	term.want("dfsadmin -report -dead", 0, `-\nDead datanodes \(0\):\n\n\z`)
	term.want("dfsadmin -printTopology", 0, `\ARack: /left\n   127.0.0.1:\d+.* In Service\n\nRack: /right\n`)
	term.want("dfsadmin -refreshNodes", 0, `\ARefresh nodes successful\n\z`)
	term.want("dfsadmin -refreshUserToGroupsMappings", 0, "successful")
	term.want("dfsadmin -refreshSuperUserGroupsConfiguration", 0, "successful")
	term.want("dfsadmin -restoreFailedStorage true", 0, "is set to true")
	term.want("dfsadmin -restoreFailedStorage check", 0, "is set to true")
	term.want("dfsadmin -safemode enter", 0, `\ASafe mode is ON\n\z`)
	term.want("dfsadmin -setQuota 5 /dir1", 255, "^setQuota: .*safe mode")
	term.want("dfsadmin -safemode leave", 0, "OFF")
	term.want("dfsadmin -safemode wait", 0, "OFF")

	noError(t, c.MkdirAll(ctx, "/dir2", 0o755))
	term.want("dfsadmin -setQuota 5 /dir*", 0, silent)
	term.want("dfsadmin -setSpaceQuota 1g /dir1 /dir2", 0, silent)
	term.want("dfsadmin -clrQuota /missing /dir1/closed /dir1", 255, "Directory does not exist: /missing", "`/dir1/closed': Is not a directory")
	term.want("dfsadmin -clrSpaceQuota /dir2", 0, silent)
	term.want("dfsadmin -setSpaceQuota 2k -storageType ssd /dir2", 0, silent)
	for path, want := range map[string][2]int64{"/dir1": {-1, 1 << 30}, "/dir2": {5, -1}} {
		if got, err := c.QuotaUsage(ctx, path); err != nil || got.NameQuota != want[0] || got.SpaceQuota != want[1] {
			t.Errorf("%s has %+v, %v", path, got, err)
		}
	}
	if got, err := c.TypeQuotas(ctx, "/dir2"); err != nil || got["SSD"].Quota != 2048 {
		t.Errorf("the quotas by type are %v, %v", got, err)
	}

	term.want("dfsadmin -rollEdits", 0, `^New segment starts at txid \d+$`)
	term.want("dfsadmin -saveNamespace", 0, `\ASave namespace successful\n\z`)
	term.want("dfsadmin -saveNamespace -beforeShutdown", 0, "10800 seconds", "No extra checkpoint")
	backup := t.TempDir()
	term.want("dfsadmin -fetchImage "+backup, 0, silent)
	if files, err := os.ReadDir(backup); err != nil || len(files) != 1 || !regexp.MustCompile(`^fsimage_0+[1-9]\d*$`).MatchString(files[0].Name()) {
		t.Errorf("-fetchImage left %v, %v", files, err)
	}
	socket, err := net.Listen("unix", filepath.Join(backup, "s"))
	noError(t, err)
	defer socket.Close()
	term.want("dfsadmin -fetchImage "+socket.Addr().String(), 255, "not a regular file")
	term.want("dfsadmin -fetchImage "+filepath.Join(backup, "no", "folder"), 255, "^fetchImage: ")

	abandoned, err := c.Create(ctx, "/a+b", client.CreateOptions{})
	noError(t, err)
	_, err = abandoned.Write([]byte("synced"))
	noError(t, err)
	noError(t, abandoned.Sync())
	abandoned.Abort()
	term.want("dfsadmin -listOpenFiles", 0, `^Client Host +\tClient Name +\tOpen File Path$`, `\t +/a\+b$`)
	term.want("fsck /a+b -openforwrite", 0, "OPENFORWRITE")
	term.want("debug recoverLease -path "+cluster.URI()+"/a+b -retries 20", 0, "^recoverLease SUCCEEDED")
	term.want("debug recoverLease -path /missing -retries 3", 1, "after 1 try")
	term.want("fsck / -files -blocks -racks", 0, "/left/127", "is HEALTHY")
	term.want("fsck / -list-corruptfileblocks", 0, "has 0 CORRUPT blocks")
}

func TestFsckFindsLostBlocks(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1})
	term := terminal{t: t, confDir: cluster.ConfDir()}
	noError(t, cluster.Client().WriteFile(t.Context(), "/lost", []byte("lost")))
	noError(t, cluster.Stop("dn1"))
	noError(t, filepath.WalkDir(cluster.DataDir("dn1"), func(path string, entry os.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "blk_") {
			return os.Remove(path)
		}
		return err
	}))
	noError(t, cluster.Restart(t.Context(), "dn1"))
	testcluster.Eventually(t, func() error {
		if output, _ := term.run("fsck -list-corruptfileblocks"); !strings.Contains(output, "has 1 CORRUPT") {
			return errors.New(output)
		}
		return nil
	})
	term.want("fsck -list-corruptfileblocks", 255, `^blk_\d+\t1\t/lost$`)
	term.want("fsck /", 1, "is CORRUPT")
	term.want("fsck / -delete", 1, "is CORRUPT")
	term.want("fsck /", 0, "is HEALTHY")
}

func TestAutomaticFailover(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{HA: true, DataNodes: 1, MemoryDisks: true})
	term := terminal{t: t, confDir: cluster.ConfDir()}
	term.want("haadmin -failover nn1 nn2", 0, "^Failover to .* successful")
	term.want("haadmin -getAllServiceState", 0, `\A\S+ +standby +\n\S+ +active +\n\S+ +observer +\n\z`)
	term.want("haadmin -checkHealth nn1", 0, silent)
	term.want("haadmin -getServiceState nn9", 255, "want one of nn1, nn2, nn3")
	term.want("haadmin -transitionToStandby nn3", 255, "Automatic failover is enabled")
	term.want("haadmin -transitionToStandby --forcemanual nn3", 255, "Aborted")
	term.input = "perhaps\ny\n"
	term.want("haadmin -transitionToStandby --forcemanual nn3", 0, "Please answer")
	term.want("haadmin -getServiceState nn3", 0, `\Astandby\n\z`)

	term.want("dfsadmin -saveNamespace", 0, `\A(Save namespace successful for \S+\n){3}\z`)
	noError(t, cluster.Stop("nn1"))
	term.want("dfsadmin -safemode get", 255, "failed for", `(Safe mode is OFF in \S+\n){2}`)
	term.want("haadmin -getAllServiceState", 0, "Failed to connect", "active")
	term.want("dfsadmin -fetchImage "+t.TempDir(), 0, silent)
	term.want("fsck /", 0, "is HEALTHY")
}
