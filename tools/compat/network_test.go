//go:build compat

package compat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// A machine is a network namespace, with its own /etc/tuskfs and /var/lib/tuskfs in a folder.
type machine struct {
	t        *testing.T
	holder   string // The id of the process that keeps the namespace.
	etc, lib string
}

// newNetwork joins machines, given as name and IP address, by a bridge that has no way out. It needs no privilege where
// users may make namespaces, and skips the test elsewhere.
func newNetwork(t *testing.T, addresses map[string]string) map[string]*machine {
	private := []string{"--user", "--map-root-user", "--mount", "--net"}
	if output, err := exec.Command("unshare", append(private, "ip", "link", "add", "type", "veth")...).CombinedOutput(); err != nil {
		t.Skipf("cannot make network namespaces: %v: %s", err, output)
	}
	hub := hold(t, func(args ...string) *exec.Cmd { return exec.Command("unshare", append(private, args...)...) })
	hub.sh("ip link add bridge type bridge; ip link set dev bridge up")
	own, _ := os.Hostname()
	machines, hosts := map[string]*machine{}, "127.0.0.1 localhost "+own+"\n"
	for name, ip := range addresses {
		m := hold(t, func(args ...string) *exec.Cmd {
			return hub.enter(exec.Command("unshare", append([]string{"--net"}, args...)...))
		})
		hub.sh(fmt.Sprintf("ip link add %s type veth peer name eth0 netns %s; ip link set %[1]s master bridge up", name, m.holder))
		m.sh(fmt.Sprintf("ip link set lo up; ip address add %s/16 dev eth0; ip link set eth0 up", ip))
		machines[name], hosts = m, hosts+ip+" "+name+"\n"
	}
	hub.save("hosts", hosts)
	hub.sh("mount --bind /etc/tuskfs/hosts /etc/hosts") // Seen only in these namespaces.
	return machines
}

func hold(t *testing.T, unshare func(args ...string) *exec.Cmd) *machine {
	holder := testcluster.Spawn(t, unshare("sh", "-c", "echo ready; exec sleep infinity"))
	holder.Line("ready")
	return &machine{t: t, holder: strconv.Itoa(holder.Pid()), etc: t.TempDir(), lib: t.TempDir()}
}

// enter moves a command that has not started to the machine.
func (m *machine) enter(command *exec.Cmd) *exec.Cmd {
	moved := exec.Command("nsenter", "--target", m.holder, "--user", "--preserve-credentials", "--mount", "--net", "--wd="+m.etc, command.Path)
	moved.Args, moved.Env = append(moved.Args, command.Args[1:]...), command.Env
	return moved
}

func (m *machine) localize(text string) string {
	return strings.NewReplacer("/etc/tuskfs", m.etc, "/var/lib/tuskfs", m.lib).Replace(text)
}

// shell prepares a script that finds tuskfs on its path, and runs in the machine's /etc/tuskfs.
func (m *machine) shell(script string) *exec.Cmd {
	tuskfs, command := testcluster.Command(m.t), exec.Command("bash", "-ec", m.localize(script))
	command.Env = tuskfs.Env
	command.Env = append(command.Env, "PATH="+filepath.Dir(tuskfs.Path)+":"+os.Getenv("PATH"), "HADOOP_CONF_DIR="+m.etc, "no_proxy=*")
	return m.enter(command)
}

func (m *machine) run(script string) testcluster.Result { return testcluster.Run(m.t, m.shell(script)) }

func (m *machine) sh(script string) string {
	m.t.Helper()
	return m.run(script).Must(m.t)
}

// save writes a file of /etc/tuskfs.
func (m *machine) save(name, content string) {
	if err := os.WriteFile(filepath.Join(m.etc, name), []byte(m.localize(content)), 0o600); err != nil {
		m.t.Fatal(err)
	}
}

// ask sends bytes to a port, and returns the beginning of the answer.
func (m *machine) ask(host string, port int, request []byte) []byte {
	m.t.Helper()
	command := m.shell(fmt.Sprintf("exec 3<>/dev/tcp/%s/%d; cat >&3 || true; dd bs=4096 count=1 <&3 || true", host, port))
	command.Stdin = strings.NewReader(string(request))
	return []byte(testcluster.Run(m.t, command).Must(m.t))
}
