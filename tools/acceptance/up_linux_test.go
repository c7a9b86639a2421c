package acceptance

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// C3: clients are told only the advertised address, and the ports are those of the manual on every start.
// All of 127.0.0.0/8 is loopback on Linux, so one address can stand for the container's and one for its host's.
func TestUpServesClientsOutsideItsContainer(t *testing.T) {
	t.Parallel()
	testcluster.Binary(t)
	const inside, outside = "127.0.80.2", "127.0.80.1"
	base := 20000 + 100*rand.IntN(100) // Above the ports that other tests take, and below those of outgoing connections.
	rpc, web := base+50, base+51
	published := map[int]*testcluster.Forwarder{}
	for _, port := range []int{rpc, web, base + 20, base + 21, base + 22, base + 23, base + 24, base + 25} {
		published[port] = testcluster.Forward(t, fmt.Sprintf("%s:%d", outside, port), fmt.Sprintf("%s:%d", inside, port))
	}
	dir := t.TempDir()
	for _, name := range []string{"first", "second"} {
		up := testcluster.StartUp(t, dir, "--datanodes", "2", "--bind", inside, "--advertise", outside, "--trust", "10.0.0.0/8",
			"--port", fmt.Sprint(rpc), "--http-port", fmt.Sprint(web), "--base-port", fmt.Sprint(base))
		if want := fmt.Sprintf("hdfs://%s:%d", outside, rpc); up.URI != want {
			t.Fatalf("it is ready at %s, want %s", up.URI, want)
		}
		testcluster.Run(t, testcluster.Command(t, "dfs", "-put", "up_linux_test.go", up.URI+"/"+name)).Must(t)
		for _, port := range []int{base + 22, base + 25} {
			if published[port].Connections.Swap(0) == 0 {
				t.Errorf("the %s write did not come through port %d", name, port)
			}
		}
		answer, err := http.Get(up.HTTP + "/webhdfs/v1/first?op=OPEN")
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(answer.Body)
		answer.Body.Close()
		if err != nil || !strings.HasPrefix(string(body), "package acceptance") || answer.Request.URL.Hostname() != outside {
			t.Errorf("%s gave %.40q, %v", answer.Request.URL, body, err)
		}
		up.Stop().Must(t)
	}
}
