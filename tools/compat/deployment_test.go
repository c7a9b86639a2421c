//go:build compat

package compat

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```\\w+\n(.*?)^```")
	// The test has one user and no systemd.
	unprivileged = strings.NewReplacer("sudo -u tuskfs ", "", "sudo install -o tuskfs", "install", "sudo systemctl enable --now tuskfs@", "exec tuskfs ")
)

// A deployment is the manual's cluster, with a client inside its trusted network and a stranger outside.
type deployment struct {
	t                *testing.T
	machines         map[string]*machine
	client, stranger *machine
	manual           string
	daemons          map[string]*testcluster.Process // By "KIND HOST".
}

// blocks returns the code under a heading of the manual.
func (d *deployment) blocks(heading string) (code []string) {
	_, section, _ := strings.Cut(d.manual, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, found := range codeBlock.FindAllStringSubmatch(section, -1) {
		code = append(code, unprivileged.Replace(found[1]))
	}
	return code
}

// follow runs each line on the hosts that its comment names, and returns the output. Like a person, it tries a command
// again if the daemons that it needs are still starting.
func (d *deployment) follow(lines string) (output string) {
	for line := range strings.Lines(lines) {
		command, hosts, _ := strings.Cut(line, "#")
		for _, host := range strings.Fields(hosts) {
			if kind, isDaemon := strings.CutPrefix(strings.TrimSpace(command), "exec tuskfs "); isDaemon {
				d.start(kind + " " + host)
			} else {
				output += d.eventually(host, command, "")
			}
		}
	}
	return output
}

func (d *deployment) start(daemon string) {
	kind, host, _ := strings.Cut(daemon, " ")
	d.daemons[daemon] = testcluster.Spawn(d.t, d.machines[host].shell("exec tuskfs "+kind))
}

func (d *deployment) eventually(host, script, want string) (output string) {
	testcluster.Eventually(d.t, func() error {
		for name, daemon := range d.daemons {
			if daemon.Exited() {
				d.t.Fatalf("%s has stopped", name)
			}
		}
		result := d.machines[host].run(script)
		if output = result.Stdout; result.Status != 0 || !strings.Contains(output, want) {
			return fmt.Errorf("%s: want %q: %s", script, want, result)
		}
		return nil
	})
	return output
}

// stock prepares one of Apache's commands on the client.
func (d *deployment) stock(user, command string, args ...string) *exec.Cmd {
	prepared := java(d.t, d.client.etc, stockCommands[command], args...)
	prepared.Env = append(prepared.Env, "HADOOP_USER_NAME="+user)
	return d.client.enter(prepared)
}

func wantOutput(t *testing.T, result testcluster.Result, succeeds bool, want string) {
	t.Helper()
	if (result.Status == 0) != succeeds || !strings.Contains(result.Stdout+result.Stderr, want) {
		t.Errorf("want success %t and %q, got %s", succeeds, want, result)
	}
}

func TestTheDeploymentManual(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/deployment.md")
	if err != nil {
		t.Fatal(err)
	}
	machines := newNetwork(t, map[string]string{"alder": "10.1.0.1", "birch": "10.1.0.2", "cedar": "10.1.0.3", "client": "10.1.0.4", "stranger": "10.1.9.9"})
	d := &deployment{
		t: t, machines: machines, client: machines["client"], stranger: machines["stranger"], manual: string(manual),
		daemons: map[string]*testcluster.Process{},
	}
	site := d.blocks("Write the settings")
	for _, m := range machines {
		m.save("core-site.xml", site[0])
		m.save("hdfs-site.xml", site[1])
	}
	machines["alder"].sh(d.blocks("Make the secret")[0] + "cp -p secret " + machines["birch"].etc + "; cp -p secret " + machines["cedar"].etc)
	d.refuseToStartUnguarded()
	d.follow(d.blocks("Start")[0])
	d.eventually("cedar", "tuskfs dfsadmin -report", "Live datanodes (3)")
	if states := d.follow(d.blocks("Check")[0]); !strings.Contains(states, "active") || !strings.Contains(states, "standby") {
		t.Fatalf("the checks printed %s", states)
	}

	d.client.save("greeting", "hello\n")
	testcluster.Run(t, d.stock("ada", "dfs", "-put", "greeting", "/user/ada")).Must(t)
	d.refuseOutsiders()
	d.turnOnTLS(site[1])
	d.loseTheActivesHost()
}

func (d *deployment) refuseToStartUnguarded() {
	for _, kind := range []string{"journalnode", "namenode", "datanode"} {
		for _, key := range []string{"tuskfs.secret.file", "tuskfs.trusted.networks"} {
			wantOutput(d.t, d.machines["alder"].run("tuskfs "+kind+" -D "+key+"="), false, "is not on loopback, so set "+key)
		}
	}
}

// readWithoutToken asks for the one block that there is.
func (d *deployment) readWithoutToken() []byte {
	block := regexp.MustCompile(`(BP-\S+):blk_(\d+)_(\d+)`).FindStringSubmatch(d.client.sh("tuskfs fsck / -files -blocks"))
	id, _ := strconv.ParseUint(block[2], 10, 64)
	stamp, _ := strconv.ParseUint(block[3], 10, 64)
	header := wire.BaseHeader_builder{Block: wire.ExtendedBlock_builder{PoolId: &block[1], BlockId: &id, GenerationStamp: &stamp}.Build()}.Build()
	var request bytes.Buffer
	if err := packet.WriteOp(&request, packet.OpReadBlock, wire.OpReadBlock_builder{
		Header: wire.ClientOperationHeader_builder{BaseHeader: header, ClientName: new("test")}.Build(), Offset: new(uint64(0)), Len: new(uint64(6)),
	}.Build()); err != nil {
		d.t.Fatal(err)
	}
	return request.Bytes()
}

func (d *deployment) refuseOutsiders() {
	t, read, get := d.t, d.readWithoutToken(), []byte("GET /healthz HTTP/1.0\r\n\r\n")
	for port, request := range map[int][]byte{8019: get, 8020: get, 8480: get, 8485: nil, 9864: get, 9866: read, 9867: get, 9870: get} {
		if inside, outside := d.client.ask("alder", port, request), d.stranger.ask("alder", port, request); len(inside) == 0 || len(outside) > 0 {
			t.Errorf("port %d answers a client %q, and a stranger %q", port, inside, outside)
		}
	}
	var response wire.BlockOpResponse
	if err := protodelim.UnmarshalFrom(bytes.NewReader(d.client.ask("alder", 9866, read)), &response); response.GetStatus() != wire.Status_ERROR_ACCESS_TOKEN {
		t.Errorf("a read without a token got %v, %v", &response, err)
	}

	const status = "tuskfs journal status 'qjournal://alder:8485;birch:8485;cedar:8485/prod'"
	d.machines["cedar"].sh(status)
	d.client.save("secret", "not the secret of this cluster")
	wantOutput(t, d.client.run(status), false, "refused our credentials")

	const code = "curl -s -o /dev/null -w %{http_code} "
	d.machines["cedar"].sh("tuskfs dfsadmin -rollEdits")
	segment := "alder:8480" + strings.TrimSpace(d.eventually("client", "curl -s alder:8480/status | grep -om1 '/logs/[^\"]*'", ""))
	reader := strings.TrimSpace(d.machines["cedar"].sh("tuskfs journal credentials"))
	for arguments, want := range map[string]string{
		segment: "401", "-u " + reader + " " + segment: "200",
		"alder:9870/debug/pprof/": "403", "-H Host:other.invalid alder:9870/status": "403",
	} {
		wantOutput(t, d.client.run(code+arguments), true, want)
	}
}

func (d *deployment) turnOnTLS(site string) {
	t, steps := d.t, d.blocks("Turn on TLS")
	for _, daemon := range d.daemons {
		daemon.Kill()
	}
	authority := d.machines["stranger"] // Any machine will do.
	authority.sh(steps[0])
	d.client.sh("cp " + authority.etc + "/ca.pem .\n" + steps[2])
	for name, m := range d.machines {
		m.save("hdfs-site.xml", strings.Replace(site, "</configuration>", steps[1]+"</configuration>", 1))
		if d.daemons["datanode "+name] != nil {
			m.sh(fmt.Sprintf("cp %s/ca.pem .; cp %[1]s/%s.pem host.pem; cp %[1]s/%[2]s.key host.key", authority.etc, name))
		}
	}
	for name := range d.daemons {
		d.start(name)
	}
	d.eventually("cedar", "tuskfs dfsadmin -report", "Live datanodes (3)")
	d.eventually("client", "tuskfs fsck /", "is HEALTHY")
	wantOutput(t, testcluster.Run(t, d.stock("ada", "dfs", "-cat", "swebhdfs://prod/user/ada/greeting")), true, "hello\n")
	testcluster.Run(t, d.stock("root", "dfsadmin", "-fetchImage", ".")).Must(t)
	d.client.sh("test -s fsimage_*")
	wantOutput(t, d.client.run("curl -sS alder:9870"), false, "connect")
}

func (d *deployment) loseTheActivesHost() {
	active := regexp.MustCompile(`(\w+):8020\s+active`).FindStringSubmatch(d.eventually("cedar", "tuskfs haadmin -getAllServiceState", "active"))[1]
	for name, daemon := range d.daemons {
		if strings.HasSuffix(name, active) {
			daemon.Kill()
		}
	}
	testcluster.Run(d.t, d.stock("ada", "dfs", "-cp", "/user/ada/greeting", "/user/ada/copy")).Must(d.t)
	wantOutput(d.t, d.client.run("tuskfs dfs -cat /user/ada/copy"), true, "hello\n")
}
